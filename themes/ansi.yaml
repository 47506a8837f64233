# The terminal's own 16 colours, on its own background. With no cursor colour, the cursor is reverse video.
dark: true
background: ansi_default
foreground: ansi_default
panel: ansi_default
muted: ansi_default
accent: ansi_cyan
ok: ansi_green
warning: ansi_yellow
error: ansi_red
series: [ansi_cyan, ansi_yellow, ansi_green, ansi_magenta]
