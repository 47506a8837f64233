"""What each piece of evidence is worth, in bits: a pair's total is the base-2 logarithm of its odds.

So 0 is an even chance, 3 is 0.89 and 4.25 is 0.95. The names set the starting odds, and the fields add to them.
"""

# How the names relate.
SAME_NAME = 7.0
RESPELLED = -0.5  # added when the two are not written alike
SHARED_NAME = 1.0  # several things bear it; less, the more they are
OTHER_DOMAIN = 3.0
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

# A field that both have, with no value in common. Machines have several addresses, and change them.
DIFFERS = {"mac": -3.5, "ip": -3.0, "rare": -0.5, "place": -2.0, "text": -2.5}
WORDING_DIFFERS = -0.2  # the sources may only have different words for it

CONFLICT = -6.0  # a serial, a UUID or a strong field differs: this is the pair's total, whatever else agrees

# The most that an OS, a site and the like count for together: they tend to agree, or to be stale, all at once.
DESCRIPTIONS_AGREE = 3.0
DESCRIPTIONS_DIFFER = -4.0

LISTED_TOGETHER = -2.5

# Just under 0.95: the most for a pair that a person should look at before it is merged.
UNSURE = 4.0

# A name or a value that one source gives to more entities than this identifies nothing.
CROWD = 8

# It takes this many values to show how a source writes a field.
SAMPLE = 20


def habit(cases: str, among: str) -> str:
    """SQL for how often something happens in a catalog. A case or two in a tiny one is no habit."""
    return f"greatest({cases} - 2, 0) / ({among} + {SAMPLE})"


def doubted(bits: float | str, rate: str) -> str:
    """SQL for what a name's `bits` are worth where like names are seen to mislead at `rate`.

    The cases that show are only some of them, hence the factor.
    """
    return f"-log2(pow(2, -({bits})) + 3 * {rate})"
