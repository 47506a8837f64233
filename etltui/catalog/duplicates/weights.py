"""What each piece of evidence is worth, in bits: a pair's total is the base-2 logarithm of its odds.

So 0 is an even chance, 3 is 0.89 and 4.25 is 0.95. The names set the starting odds, and the fields add to them.
"""

# How the names relate.
SAME_NAME = 7.0
RESPELLED = -0.5  # added when the two are not written alike
SHARED_NAME = 1.0  # several things bear it; less, the more they are
AFFIX = 1.5
FAINT = 0.5
LONG_TYPO = 3.0
SHORT_TYPO = 1.5
ONE_IS_A_COPY = -1.0  # billing and billing-test
NAMELESS = -3.0  # localhost, or an address in place of a name
UNRELATED = -6.0
SIBLINGS = -8.0

# A value in common, by kind, when no source has it twice.
AGREES = {"serial": 12.0, "uuid": 12.0, "mac": 11.0, "key": 10.0, "counter": 5.0, "ip": 5.0, "rare": 5.0}
PER_DOUBLING = -3.0  # of the entities that have the value in one source
DESCRIPTIONS = 3.0  # the most that an OS, a site and the like add together: they tend to agree all at once

# A field that both have, with no value in common. Machines have several addresses, and change them.
DIFFERS = {"mac": -3.5, "ip": -2.5, "rare": -1.0, "place": -2.0}
DESCRIPTION_DIFFERS = -2.5
WORDING_DIFFERS = -0.2  # the sources may only have different words for it

LISTED_TOGETHER = -2.5

# Just under 0.95: the most for a pair that a person should look at before it is merged.
UNSURE = 4.0

# A name or a value that one source gives to more entities than this identifies nothing.
CROWD = 8
