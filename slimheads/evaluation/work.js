// The labels that were given so far. The browser stores each at once, by its picture and not by its place on the page.
// An entry is { labels, cells, isDownloaded }. A label is null until it is given, and "" if it is left out. With the
// cells of its row, it is not lost when the page is made again without that picture.
class Work {
  constructor({ titles, keys, scope }, onChange) {
    Object.assign(this, {
      titles,
      keys,
      onChange,
      prefix: `slimheads ${scope} ${titles} `,
      entries: new Map(),
      history: [],
    });
    this.isStored = true;
    this.#withStorage(() => {
      for (const name of Object.keys(localStorage).filter((one) => one.startsWith(this.prefix)))
        this.entries.set(name.slice(this.prefix.length), JSON.parse(localStorage[name]));
    });
  }

  static row([first, ...others], labels) {
    return [first, ...labels.map((label) => label ?? ""), ...others];
  }

  keyOf(row) {
    return JSON.stringify(this.keys.map((title) => row[this.titles.indexOf(title)]));
  }

  // `changes` has pairs of a key and its entry. Typing in one field is undone at one stroke.
  change(changes, typedIn = null) {
    if (!typedIn || this.history.at(-1)?.typedIn !== typedIn)
      this.history.push({ typedIn, before: changes.map(([key]) => [key, this.entries.get(key)]) });
    this.put(changes);
  }

  // Returns the keys that it changed.
  undo() {
    const { before } = this.history.pop() ?? { before: [] };
    this.put(before);
    return before.map(([key]) => key);
  }

  put(changes) {
    for (const [key, entry] of changes) {
      if (entry) this.entries.set(key, entry);
      else this.entries.delete(key);
      this.#withStorage(() => {
        if (entry) store(this.prefix + key, JSON.stringify(entry));
        else localStorage.removeItem(this.prefix + key);
      });
    }
    this.onChange(changes.map(([key]) => key));
  }

  #withStorage(use) {
    try {
      use();
    } catch {
      this.isStored = false;
    }
  }
}

// A browser has room for about 10,000 labels. Those that were downloaded make way for new ones.
function store(name, value) {
  try {
    localStorage.setItem(name, value);
  } catch {
    for (const other of Object.keys(localStorage))
      if (other.startsWith("slimheads ") && JSON.parse(localStorage[other]).isDownloaded)
        localStorage.removeItem(other);
    localStorage.setItem(name, value);
  }
}
