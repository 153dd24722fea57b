// Shows the page that the address names, so that a link keeps its selection.

const MENU = { week: "This week", events: "Events", trends: "Trends", styles: "Styles", seasons: "Seasons", catalogs: "Catalogs", accuracy: "Accuracy" };
const loading = new Map();
const waiting = new Map();

function received(name, content) {
  waiting.get(name)(content);
}

function load(name) {
  if (!loading.has(name)) {
    loading.set(name, new Promise((resolve, reject) => {
      waiting.set(name, resolve);
      const onerror = () => reject(new Error(`data/${name}.js is missing. Unpack the whole report folder.`));
      document.head.append(el("script", { src: `data/${name}.js`, onerror }));
    }));
  }
  return loading.get(name);
}

async function show() {
  const asked = location.hash;
  const [name, query] = asked.slice(1).split("?");
  const page = Object.hasOwn(PAGES, name) ? name : "week";
  const main = document.querySelector("main");
  const current = page === "event" ? "events" : page;
  document.querySelector("nav").replaceChildren(
    ...Object.entries(MENU).map(([key, text]) => el("a", { href: `#${key}`, class: key === current && "current" }, text)));
  try {
    const content = await PAGES[page](await load("overview"), Object.fromEntries(new URLSearchParams(query)));
    if (asked !== location.hash) return;
    main.replaceChildren();
    fill(main, { "data-shown": asked }, [content]);
    scrollTo(0, 0);
  } catch (error) {
    main.replaceChildren(note(error.message));
    throw error;
  }
}

addEventListener("hashchange", show);
show();
