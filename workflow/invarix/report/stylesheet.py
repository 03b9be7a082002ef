"""The CSS of every page. It is a module so that a change to it redraws the pages."""

STYLESHEET = """\
:root {
  --ink: #1d2733; --muted: #566373; --line: #dde3ea; --wash: #f4f6f9;
  --accent: #0b63a5; --accent-wash: #eaf3fb;
  --good: #17683f; --good-wash: #e6f4ec; --caution: #8a4b00; --caution-wash: #fdf2e0;
}
* { box-sizing: border-box; }
body {
  margin: 0; color: var(--ink); background: #fff; overflow-wrap: break-word;
  font: 16px/1.55 system-ui, -apple-system, "Segoe UI", Roboto, "Liberation Sans", sans-serif;
}
header, main { padding-inline: max(1rem, calc(50% - 30rem)); }
header { padding-block: 1.5rem 1.1rem; color: #fff; background: #12344f; }
header p { margin: .2rem 0 .8rem; color: #c9d9e7; max-width: none; }
nav { display: flex; flex-wrap: wrap; gap: .35rem; }
nav a {
  max-width: 100%; padding: .1rem .7rem; border-radius: 1rem; font-size: .85rem;
  color: #fff; background: #ffffff1f; text-decoration: none;
}
nav a:hover, nav a:focus { background: #ffffff45; }
main { padding-bottom: 4rem; }
h1 { margin: 0; font-size: 1.7rem; line-height: 1.2; }
h2 {
  margin: 3rem 0 1rem; padding-bottom: .3rem; font-size: 1.4rem;
  border-bottom: 2px solid var(--line);
}
section:first-child h2 { margin-top: 1.5rem; }
h3 { margin: 2rem 0 .5rem; font-size: 1.1rem; }
p, ul { max-width: 50rem; margin: .6rem 0; }
ul { padding-left: 1.2rem; }
li + li { margin-top: .3rem; }
a { color: var(--accent); }
code { padding: .08em .3em; border-radius: 4px; font-size: .86em; background: var(--wash); }
pre { padding: .6rem .9rem; white-space: pre-wrap; font-size: .86rem; background: var(--wash); }
summary { margin: .6rem 0; color: var(--accent); cursor: pointer; }

figure { margin: 1.2rem 0; min-width: 0; break-inside: avoid; }
figcaption { max-width: 50rem; margin-top: .4rem; font-size: .86rem; color: var(--muted); }
img { display: block; max-width: 100%; height: auto; }
.scroll { overflow-x: auto; }
.row { display: flex; flex-wrap: wrap; column-gap: 1.5rem; }
.row > * { flex: 1 1 auto; }
.row figcaption { contain: inline-size; }

table { border-collapse: collapse; font-size: .88rem; font-variant-numeric: tabular-nums; }
th, td { padding: .32rem .75rem; text-align: left; border-bottom: 1px solid var(--line); }
th { vertical-align: bottom; line-height: 1.25; color: var(--muted); border-bottom-width: 2px; }
td { max-width: 36rem; vertical-align: top; }
td code { padding: 0; background: none; white-space: nowrap; }
.number { text-align: right; }
td.number { white-space: nowrap; }
tr.chosen { font-weight: 600; background: var(--accent-wash); }

.plain { color: var(--accent); background: var(--accent-wash); }
.good { color: var(--good); background: var(--good-wash); }
.caution { color: var(--caution); background: var(--caution-wash); }
.badge {
  padding: .1rem .6rem; border-radius: 1rem; font-size: .8rem; font-weight: 600;
  white-space: nowrap;
}
.callout {
  margin: .8rem 0; padding: .55rem .9rem; border-left: 4px solid; border-radius: 0 6px 6px 0;
}

.meter { display: inline-block; width: 4rem; height: .5rem; background: var(--line); }
.meter span { display: block; height: 100%; background: var(--accent); }

article {
  margin: 1rem 0; padding: 1rem 1.25rem; border: 1px solid var(--line); border-radius: 10px;
  break-inside: avoid;
}
article h3 { margin: 0; font-size: 1.25rem; }
article h3 a { color: inherit; text-decoration-color: var(--line); }
article h3 .badge { margin-left: .4rem; vertical-align: .15em; }
.aside { margin: 0; font-size: .9rem; color: var(--muted); }
.tiles {
  display: grid; grid-template-columns: repeat(4, minmax(0, 1fr)); gap: .6rem; margin: .8rem 0;
}
.tiles div {
  padding: .5rem .8rem; border-radius: 8px; font-size: .82rem;
  color: var(--muted); background: var(--wash);
}
.tiles strong { display: block; font-size: 1.5rem; line-height: 1.25; color: var(--ink); }
.tiles div:first-child { background: var(--accent-wash); }
.tiles div:first-child strong { color: var(--accent); }
dl {
  display: grid; grid-template-columns: 12.5rem minmax(0, 1fr); gap: .45rem 1rem;
  margin: .9rem 0 0; font-size: .94rem;
}
dt { font-weight: 600; }
dd { margin: 0; }
details details { margin-left: 1.2rem; }

@media (max-width: 40rem) {
  article { padding: .8rem; }
  .tiles { grid-template-columns: repeat(2, minmax(0, 1fr)); }
  dl { display: block; }
  dt { margin-top: .6rem; }
}

@media print {
  nav { display: none; }
  header { color: var(--ink); background: none; }
  header p { color: var(--muted); }
  img { min-width: 0 !important; }
  h2, h3 { break-after: avoid; }
}
"""
