# To make your own theme, copy this file into the themes folder beside your config.yaml; see docs/console.md.
dark: true
background: "#14161b"
foreground: "#d5d9e2"
panel: "#232733"
cursor: "#2f3f63"
muted: "#8890a3"
accent: "#7fb0ff"
ok: "#7fd18c"
warning: "#e9bd62"
error: "#ff8585"
series: ["#7fb0ff", "#e9bd62", "#7fd18c", "#d59cff"]
