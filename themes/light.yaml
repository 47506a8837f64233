dark: false
background: "#fcfcfa"
foreground: "#22262e"
panel: "#e8eaee"
cursor: "#cddffb"
muted: "#5f6777"
accent: "#1558c0"
ok: "#17702e"
warning: "#8f5a00"
error: "#bd1f2c"
series: ["#1558c0", "#b85c00", "#17702e", "#8434c2"]
