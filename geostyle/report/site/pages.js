// Each page takes the overview and the address's options, and returns its elements.

const pretty = (name) => name.replaceAll("_", " ");
const cityOf = (data, slug) => data.cities.find((city) => city.city === slug) ?? { name: slug };
const sameValue = (a) => (b) => a.attribute === b.attribute && a.value === b.value;
const valueKey = (row) => JSON.stringify([row.attribute, row.value]);
const valueOptions = (key) => { const [attribute, value] = JSON.parse(key); return { attribute, value }; };

function valueName(data, { attribute, value }) {
  if (attribute === "style") return `Style: ${data.styles[value] ?? value}`;
  if (attribute === "phrase") return `“${value}”`;
  const name = pretty(attribute);
  return `${name[0].toUpperCase()}${name.slice(1)}: ${value}`;
}

const trendLink = (data, row, city = row.city) =>
  link(valueName(data, row), "trends", { attribute: row.attribute, value: row.value, cities: city });

const eventTags = (event) => [
  event.annual && tag("annual"), event.weather_like && tag("weather-like"), event.link && tag("in several cities"),
];

function eventTable(data, events, empty, when = "peak", more = {}) {
  return el("div", { class: "events" }, table(events, {
    City: (e) => cityOf(data, e.city).name,
    Week: (e) => day(e[when]),
    What: (e) => [link(valueName(data, e), "event", { id: e.event }), " ", eventTags(e)],
    ...more,
  }, empty));
}

async function lineOf(data, city, chosen) {
  const own = await load(`city.${city}`);
  const rose = new Set(own.eventTrends.filter(sameValue(chosen)).map((row) => row.event));
  const events = data.events.filter((event) => rose.has(event.event));
  return { city, name: cityOf(data, city).name, start: own.start, series: own.series.find(sameValue(chosen)), events };
}

function trendCard(data, lines) {
  const some = (test) => lines.some((line) => test(line.series));
  const key = (line, i) => el("span", {}, svg("svg", { viewBox: "0 0 10 10", class: "key" }, svg("circle", { cx: 5, cy: 5, r: 5, fill: COLOURS[i % COLOURS.length] })), line.name);
  return card(
    [valueName(data, lines[0].series), " ",
      some((s) => s.measure === "index") && tag("an index, not a share", true),
      some((s) => s.calibrated === false && s.attribute !== "style") && tag("not calibrated by your labels", true)],
    el("div", { class: "controls" }, lines.map(key)),
    trendChart(lines, data.thin),
    note(`Dots are weeks, shaded with their 95% interval, and hollow if under ${data.thin} people. The line is the fitted curve. The dashed line is the forecast, with its 90% interval. Rings are events.`));
}

const PAGES = {
  async week(data) {
    if (!data.cities.length) return [el("h1", {}, "No trends yet"), note("Put photos or counts under inputs/ and refresh.")];
    const weeksAgo = (event, week) => (Date.parse(cityOf(data, event.city).week) - Date.parse(week)) / WEEK;
    const recent = data.events.filter((e) => weeksAgo(e, e.weeks.at(-1)) < 5).map((e) => ({ ...e, latest: e.weeks.at(-1) }));
    const coming = data.events.filter((e) => e.next_expected && weeksAgo(e, e.next_expected) >= -26);
    coming.sort((a, b) => a.next_expected.localeCompare(b.next_expected));
    const movers = (direction) => table(data.movers.filter((m) => m.direction === direction), {
      City: (m) => cityOf(data, m.city).name,
      Trend: (m) => trendLink(data, m),
      Now: (m) => percent(m.share),
      Change: (m) => el("span", { class: direction }, `${m.change > 0 ? "+" : "−"}${fixed(Math.abs(100 * m.change), Math.abs(m.change) < 0.01 ? 2 : 1)}\u00a0pts`),
    }, "None is significant. Telling a change from the season takes over a year of data.");
    const warnings = [...data.warnings, ...(data.rejected ? [["", `${data.rejected} photos, rows or files were rejected; the rejected table says why.`]] : [])];
    const latest = data.cities.map((city) => city.week ?? "").sort().at(-1);
    return [
      el("h1", {}, latest ? `Week of ${dayText(latest)}` : "This week"),
      note(`${data.cities.length} places, each as of its own last week of data. Changes set the last 13 weeks against the same weeks a year before.`),
      columns([
        card("Rising", movers("rising")),
        card("Falling", movers("falling")),
        card("New events", eventTable(data, recent.slice(0, 12), "None in the last five weeks.", "latest")),
        card("Annual events coming up", eventTable(data, coming.slice(0, 12), "None is expected in the next 26 weeks.", "next_expected")),
      ]),
      card("Warnings about the data", table(warnings, { Where: ([city]) => cityOf(data, city).name || "All", What: ([, text]) => text }, "None.")),
    ];
  },

  async events(data, options) {
    const events = data.events.filter((e) => (!options.city || e.city === options.city) && !(options.weather === "no" && e.weather_like));
    const best = events.filter((e, i) => events.findIndex((other) => other.city === e.city) === i && cityOf(data, e.city).latitude != null);
    const spots = best.map((e) => {
      const city = cityOf(data, e.city);
      const what = e.keywords[0] ?? (["Yes", "No"].includes(e.value) || e.attribute === "style" ? valueName(data, e) : e.value);
      return { city, label: `${city.name} · ${what}`, size: e.saliency, href: address("event", { id: e.event }) };
    });
    const choose = (name) => (value) => go("events", { ...options, [name]: value });
    return [
      el("h1", {}, "Events"),
      note(`${data.eventCount} happenings in which a city dressed unlike itself${data.eventCount > data.events.length ? `; the first ${data.events.length} are listed` : ""}. The map shows each city's most salient.`),
      el("div", { class: "controls" },
        chooser("City", [["", "All cities"], ...data.cities.map((c) => [c.city, c.name])], options.city, choose("city")),
        chooser("Weather", [["", "With weather"], ["no", "Without weather"]], options.weather, choose("weather"))),
      card(null, worldMap((await load("land")).cells, spots)),
      card(null, eventTable(data, events, "No events.", "peak", {
        "Keywords or holidays": (e) => (e.keywords.length ? e.keywords : e.holidays).slice(0, 3).join(", "),
        Saliency: (e) => fixed(e.saliency, 1),
      })),
    ];
  },

  async event(data, { id }) {
    const event = data.events.find((each) => each.event === id);
    if (!event) return note("This report has no such event.");
    const own = await load(`city.${event.city}`);
    const photos = own.eventPictures.find((row) => row.event === id);
    const style = own.galleries.find(sameValue({ attribute: "style", value: event.style }));
    const others = data.events.filter((e) => e.link && e.link === event.link && e !== event);
    const facts = [
      ["Weeks", event.weeks.map(dayText).join(", ")],
      ["Keywords", event.keywords.join(", ")],
      ["Holidays then", event.holidays.join(", ")],
      ["Next expected", event.next_expected && dayText(event.next_expected)],
      ["Signature style", data.styles[event.style]],
      ["Found in resamples", event.retention != null && percent(event.retention, 0)],
    ].filter(([, text]) => text);
    return [
      el("h1", {}, `${cityOf(data, event.city).name}, ${dayText(event.peak)}`),
      el("p", {}, `Rank ${event.rank}, saliency ${fixed(event.saliency, 1)} `, eventTags(event)),
      trendCard(data, [await lineOf(data, event.city, event)]),
      columns([
        card("What is known", el("table", {}, facts.map(([name, text]) => el("tr", {}, el("th", {}, name), el("td", {}, text))))),
        card("What rose", table(own.eventTrends.filter((row) => row.event === id), {
          Trend: (r) => trendLink(data, r, event.city), Share: (r) => percent(r.share), Usual: (r) => percent(r.expected), Lift: (r) => `${fixed(r.lift, 1)}×`,
        })),
      ]),
      photos && card("Photos that show it best", gallery(photos.pictures)),
      style && card(`Signature style: ${data.styles[event.style]}`, gallery(style.pictures)),
      others.length > 0 && card("At the same time", eventTable(data, others)),
    ];
  },

  async trends(data, options) {
    const usual = { attribute: "multiple_layers", value: "Multiple layers" };
    const chosen = data.values.find(sameValue(options)) ?? data.values.find(sameValue(usual)) ?? data.values[0];
    if (!chosen) return note("There are no trends yet.");
    const asked = (options.cities ?? "").split(",").filter((city) => chosen.cities.includes(city));
    const cities = asked.length ? asked : chosen.cities.slice(0, 2);
    const show = (list, value = chosen) => go("trends", { attribute: value.attribute, value: value.value, cities: list.join(",") });
    const lines = await Promise.all(cities.map((city) => lineOf(data, city, chosen)));
    const rows = () => [
      ["city", "attribute", "value", "week", "kind", "share", "low", "high", "n", "curve"],
      ...lines.flatMap(({ city, start, series: s }) => {
        const row = (time, ...cells) => [city, s.attribute, s.value, isoDay(time), ...cells];
        const f = s.forecast ?? { share: [] };
        return [
          ...weeksOf(start, s.share.length).map((t, i) => row(t, "observed", s.share[i], s.low[i], s.high[i], s.n[i], s.curve[i])).filter((r) => r[5] != null),
          ...weeksOf(f.week, f.share.length).map((t, i) => row(t, "forecast", f.share[i], f.low[i], f.high[i], null, null)),
        ];
      }),
    ];
    const label = (v) => (v.attribute === "style" ? `${valueName(data, v)} (${cityOf(data, v.cities[0]).name})` : valueName(data, v));
    const more = chosen.cities.filter((city) => !cities.includes(city)).map((city) => [city, cityOf(data, city).name]);
    const matches = (await Promise.all(cities.map((city) => load(`city.${city}`)))).flatMap((own) => own.galleries.filter(sameValue(chosen)));
    return [
      el("h1", {}, "Trends"),
      el("div", { class: "controls" },
        chooser("Trend", data.values.map((v) => [valueKey(v), label(v)]), valueKey(chosen), (key) => show(cities, valueOptions(key))),
        more.length > 0 && chooser("Add a city", [["", "Add a city…"], ...more], "", (city) => show([...cities, city])),
        cities.length > 1 && cities.map((city) => el("button", { onclick: () => show(cities.filter((c) => c !== city)) }, `${cityOf(data, city).name} ×`)),
        downloadButton(rows)),
      trendCard(data, lines),
      matches.length > 0 && card("Best matches", gallery(matches.flatMap((row) => row.pictures))),
    ];
  },

  async styles(data, options) {
    const cities = [...new Set(data.values.filter((v) => v.attribute === "style").flatMap((v) => v.cities))];
    const city = cities.includes(options.city) ? options.city : cities[0];
    if (!city) return [el("h1", {}, "Styles"), note("Styles come from photos, in a city that has 50 people or more.")];
    const own = await load(`city.${city}`);
    const cards = own.styles.map(({ value, name, share }) => card(
      [link(name, "trends", { attribute: "style", value }), " ", tag(percent(share, 0))],
      gallery(own.galleries.find(sameValue({ attribute: "style", value }))?.pictures ?? [])));
    const choice = chooser("City", cities.map((c) => [c, cityOf(data, c).name]), city, (c) => go("styles", { city: c }));
    return [el("h1", {}, "Styles"), el("div", { class: "controls" }, choice), columns(cards, true)];
  },

  async seasons(data, options) {
    const { rows } = await load("seasons");
    const seasonal = new Set(rows.map(valueKey));
    const values = data.values.filter((v) => seasonal.has(valueKey(v)));
    const chosen = values.find(sameValue(options)) ?? values.find((v) => v.value === "Multiple layers") ?? values[0];
    if (!chosen) return [el("h1", {}, "Seasons"), note("No trend has a clear annual cycle. That takes 18 months of data.")];
    const cities = rows.filter(sameValue(chosen)).map((row) => ({ ...cityOf(data, row.city), ...row }));
    cities.sort((a, b) => (b.latitude ?? 0) - (a.latitude ?? 0));
    return [
      el("h1", {}, "Seasons"),
      el("div", { class: "controls" }, chooser("Trend", values.map((v) => [valueKey(v), valueName(data, v)]), valueKey(chosen), (key) => go("seasons", valueOptions(key)))),
      columns([
        card("How far apart cities peak", note("From north to south. Pale is the same week; dark is half a year apart."), phaseMatrix(cities.slice(0, 60))),
        card("Peaks", table(cities, {
          City: (c) => link(c.name, "trends", { attribute: c.attribute, value: c.value, cities: c.city }),
          "Peak week": (c) => c.peak_week, Swing: (c) => `${fixed(100 * c.amplitude, 1)}\u00a0pts`, Spikiness: (c) => fixed(c.spikiness, 1),
        })),
      ]),
    ];
  },

  async catalogs(data, options) {
    const catalog = data.catalogs.includes(options.catalog) ? options.catalog : data.catalogs[0];
    if (!catalog) return [el("h1", {}, "Catalogs"), note("Put a products.csv in a folder under inputs/catalogs/.")];
    const own = await load(`catalog.${catalog}`);
    const items = new Map(own.items.map((item) => [item.item, item]));
    const similarTo = (model, item) => own.similar.find((row) => row.model === model && row.item === item);
    const shelf = (ids, model) => el("div", { class: "gallery" }, ids.map((item) => {
      const { title, picture } = items.get(item);
      const name = title ?? item;
      return el("figure", { title: name }, picture && el("img", { src: picture, alt: "", loading: "lazy" }),
        el("figcaption", {}, similarTo(model, item) ? link(name, "catalogs", { catalog, model, item }) : name));
    }));
    const picked = similarTo(options.model, options.item);
    const count = options.all ? Infinity : 10;
    const topics = (model) => el("div", {}, el("h2", {}, `${model[0].toUpperCase()}${model.slice(1)} topics`),
      own.topics.filter((t) => t.model === model).slice(0, count).map((t) =>
        card([t.name, " ", tag(percent(t.prevalence)), t.rising && tag("rising", true)], shelf(t.items, model))));
    return [
      el("h1", {}, "Catalogs"),
      el("div", { class: "controls" }, chooser("Catalog", data.catalogs.map((c) => [c, c]), catalog, (c) => go("catalogs", { catalog: c }))),
      picked && card(`Like ${items.get(picked.item).title ?? picked.item}`, shelf([picked.item, ...picked.items], picked.model)),
      own.matches.slice(0, count / 2).map((m) => card(["Rising in ", cityOf(data, m.city).name, " · ", trendLink(data, m)], shelf(m.items))),
      note("The most coherent topics come first, each with its part of the catalog. A linked name leads to similar items. ", !options.all && link("Show all.", "catalogs", { catalog, all: 1 })),
      columns(["image", "text", "multimodal"].filter((m) => own.topics.some((t) => t.model === m)).map(topics), true),
      card("Alike pairs against unlike ones", table(own.evaluation, {
        Model: (r) => r.model, AUC: (r) => fixed(r.auc, 3), "Distance ratio": (r) => fixed(r.distance_ratio, 2),
      }, "The catalog has no pairs.csv.")),
    ];
  },

  async accuracy(data) {
    const errors = (rows, empty) => table(rows.toSorted((a, b) => a.kind.localeCompare(b.kind) || b.horizon - a.horizon || a.mae - b.mae), {
      Model: (r) => (r.model === "default" ? el("strong", {}, r.model) : pretty(r.model)), Of: (r) => `${r.kind}s`, "Weeks ahead": (r) => r.horizon,
      "Mean error": (r) => `${fixed(100 * r.mae, 2)}\u00a0pts`, MAPE: (r) => `${fixed(r.mape, 1)}%`, "In the 90% interval": (r) => percent(r.coverage, 0),
    }, empty);
    return [
      el("h1", {}, "Accuracy"),
      card("Forecasts of past weeks", errors(data.backtests, "There are too few weeks to backtest.")),
      data.table2.length > 0 && card("Every model", errors(data.table2)),
      card("Attributes, on held-out labels", table(data.attribute_quality, {
        Attribute: (r) => pretty(r.attribute), Labels: (r) => r.labels, Accuracy: (r) => percent(r.accuracy),
        "Calibration error": (r) => fixed(r.calibration_error, 3), "Share error": (r) => fixed(r.share_error, 3), Response: (r) => fixed(r.response, 2),
      }, "There are no labels in inputs/labels/, so any attributes come from text prompts and are unchecked.")),
    ];
  },
};
