// The three charts: trends over time, the world's events, and cities' phases.

const COLOURS = ["#1f5fbf", "#d9730d", "#12784a", "#a23bb5", "#b5372b", "#0b8a99"];

function weeksOf(start, count) {
  return Array.from({ length: count }, (_, i) => Date.parse(start) + i * WEEK);
}

function niceStep(span) {
  const unit = 10 ** Math.floor(Math.log10(span / 4));
  return unit * [1, 2, 5, 10].find((times) => span / (unit * times) <= 6);
}

// Each of `lines` is {name, start, series, events}.
function trendChart(lines, thin) {
  const width = Math.min(document.querySelector("main").clientWidth - 66, 1100);
  const height = width < 600 ? 260 : 380;
  const tracks = lines.map((line) => {
    const { share, forecast } = line.series;
    return { ...line, past: weeksOf(line.start, share.length), ahead: forecast ? weeksOf(forecast.week, forecast.share.length) : [] };
  });
  const times = tracks.flatMap((t) => [t.past[t.series.share.findIndex((s) => s != null)], t.past.at(-1), ...t.ahead]);
  const values = lines.flatMap(({ series: s }) => [s.share, s.forecast?.low ?? [], s.forecast?.high ?? []].flat()).filter((v) => v != null);
  const [first, last] = [Math.min(...times) - WEEK, Math.max(...times) + WEEK];
  const step = niceStep(Math.max(...values) - Math.min(...values) || 0.01);
  const low = Math.floor(Math.min(...values) / step) * step;
  const high = Math.max(Math.ceil(Math.max(...values) / step) * step, low + step);
  const x = (time) => 46 + ((width - 52) * (time - first)) / (last - first);
  const y = (value) => 10 + ((height - 36) * (high - Math.min(Math.max(value, low), high))) / (high - low);
  const points = (when, what) => when.flatMap((t, i) => (what[i] == null ? [] : [`${x(t).toFixed(1)},${y(what[i]).toFixed(1)}`]));
  const band = (when, lower, upper, colour, opacity) =>
    svg("polygon", { points: [...points(when, lower), ...points(when, upper).reverse()].join(" "), fill: colour, opacity });
  const stroke = (when, what, colour, dashes) =>
    svg("polyline", { points: points(when, what).join(" "), fill: "none", stroke: colour, "stroke-width": 2, "stroke-dasharray": dashes });

  const axes = [];
  const index = lines[0].series.measure === "index";
  for (let value = low; value <= high + step / 2; value += step) {
    const label = index ? value.toFixed(2) : percent(value, Math.max(0, Math.ceil(-Math.log10(step) - 2.01)));
    axes.push(svg("line", { class: "grid", x1: 46, x2: width, y1: y(value), y2: y(value) }));
    axes.push(svg("text", { x: 42, y: y(value) + 4, "text-anchor": "end" }, label));
  }
  const months = [1, 2, 3, 6, 12, 24, 60].find((m) => (last - first) / (m * 4.35 * WEEK) < width / 90) ?? 120;
  for (let month = 0, time = first; time < last; month += months) {
    time = Date.UTC(new Date(first).getUTCFullYear(), month);
    if (time > first && x(time) < width - 30) {
      axes.push(svg("text", { x: x(time), y: height - 6, "text-anchor": "middle" }, dayText(time).slice(2)));
    }
  }
  const marks = tracks.map(({ name, series: s, past, ahead, events }, number) => {
    const colour = COLOURS[number % COLOURS.length];
    const eventAt = new Map(events.flatMap((event) => event.weeks.map((week) => [Date.parse(week), event])));
    const dots = past.map((time, i) => {
      if (s.share[i] == null) return null;
      const at = { cx: x(time), cy: y(s.share[i]), stroke: colour };
      const title = svg("title", {}, `${name}, ${dayText(time)}: ${index ? s.share[i] : percent(s.share[i])}${s.n[i] ? ` of ${s.n[i]}` : ""}`);
      const dot = svg("circle", { ...at, r: width < 600 ? 1.3 : 2, fill: s.n[i] != null && s.n[i] < thin ? "#fff" : colour }, title);
      const event = eventAt.get(time);
      const ring = svg("circle", { ...at, r: 7, fill: "transparent", "stroke-width": 2 });
      return event ? svg("a", { href: address("event", { id: event.event }) }, ring, dot) : dot;
    });
    const future = s.forecast && [band(ahead, s.forecast.low, s.forecast.high, colour, 0.2), stroke(ahead, s.forecast.share, colour, "5 4")];
    return [band(past, s.low, s.high, colour, 0.11), stroke(past, s.curve, colour), future, dots];
  });
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Weekly trend" }, axes, marks);
}

// Each of `spots` is {city, label, size, href}, the most salient first.
function worldMap(land, spots) {
  const [x, y] = [(longitude) => (longitude + 165) * 3.2, (latitude) => (74 - latitude) * 3.2];
  const dots = land.map(([latitude, longitude]) => `M${x(longitude).toFixed(0)} ${y(latitude).toFixed(0)}h0`).join("");
  const taken = [];
  const marks = spots.map(({ city, label, size, href }) => {
    const [cx, cy, r] = [x(city.longitude), y(city.latitude), 3 + Math.min(Math.sqrt(size) * 1.3, 11)];
    const free = taken.length < 16 && taken.every(([a, b]) => Math.abs(a - cx) > 150 || Math.abs(b - cy) > 20);
    if (free) taken.push([cx, cy]);
    return svg("a", { href },
      svg("circle", { cx, cy, r, fill: COLOURS[1], opacity: 0.75 }, svg("title", {}, label)),
      free && svg("text", { x: Math.min(cx, 1020), y: cy - r - 3, "text-anchor": "middle" }, label));
  });
  const ground = svg("path", { d: dots, stroke: "#ccd3df", "stroke-width": 5, "stroke-linecap": "round" });
  return svg("svg", { class: "map", viewBox: "0 0 1110 425", role: "img", "aria-label": "Map of events" }, ground, marks.reverse());
}

// Each of `cities` is {name, phase}.
function phaseMatrix(cities) {
  const [cell, margin] = [Math.min(28, 620 / cities.length), 110];
  const at = (i) => margin + i * cell;
  const marks = cities.map((a, i) => [
    svg("text", { x: margin - 5, y: at(i + 0.5) + 4, "text-anchor": "end" }, a.name),
    svg("text", { transform: `translate(${at(i + 0.5) + 4} ${margin - 5}) rotate(-90)` }, a.name),
    cities.map((b, j) => {
      const apart = Math.acos(Math.cos(a.phase - b.phase)) / Math.PI;
      const title = svg("title", {}, `${a.name} and ${b.name}: ${Math.round(26 * apart)} weeks apart`);
      return svg("rect", { x: at(j), y: at(i), width: cell - 1, height: cell - 1, fill: `hsl(215 70% ${94 - 66 * apart}%)` }, title);
    }),
  ]);
  return svg("svg", { class: "matrix", viewBox: `0 0 735 ${at(cities.length)}`, role: "img", "aria-label": "Phase differences" }, marks);
}
