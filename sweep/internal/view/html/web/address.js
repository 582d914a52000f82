// The address's fragment holds all that a reader chooses, so that reload, Back and a sent link keep it.
// A view reads it as it is built, and writes it on each choice. Defaults are left out.

const address = {
  chosen: new URLSearchParams(location.hash.slice(1)),

  /** @param {string} key */
  get(key) {
    return this.chosen.get(key) ?? '';
  },

  /** Takes in an address that the browser has moved to. */
  read() {
    this.chosen = new URLSearchParams(location.hash.slice(1));
  },

  /**
   * @param {Record<string, string>} changes an empty value removes its key
   * @param {string} step changes in a row that name the same step are one for Back
   */
  set(changes, step = '') {
    for (const [key, value] of Object.entries(changes)) {
      if (value) this.chosen.set(key, value);
      else this.chosen.delete(key);
    }
    const same = this.toString() === location.hash.slice(1) || (step && history.state?.step === step);
    this.write(same ? 'replaceState' : 'pushState', step);
  },

  /**
   * @param {'pushState' | 'replaceState'} how
   * @param {string} step
   */
  write(how, step) {
    try {
      history[how]({ step }, '', `#${this}`);
    } catch {
      // A sandboxed frame, as in some viewers of CI artefacts, has no history. The page works without it.
    }
  },

  /** @param {string[]} keys */
  without(keys) {
    return String(new URLSearchParams([...this.chosen].filter(([key]) => !keys.includes(key))));
  },

  toString() {
    return String(new URLSearchParams([...this.chosen].filter(([, value]) => value)))
      .replaceAll('%3D', '=').replaceAll('%2C', ',');
  },
};

/**
 * A list whose choice is in the address. The first option is the default.
 * @param {string} label
 * @param {{key: string, at: string}} where its key, and the section that a link opens at
 * @param {string[]} options
 * @param {() => void} action
 */
function keptChooser(label, { key, at }, options, action) {
  const selected = Math.max(options.indexOf(address.get(key), 1), 0);
  return chooser(label, options, selected, (i) => {
    address.set({ [key]: i ? options[i] : '', at });
    action();
  });
}

/**
 * A box of words to filter by, which are in the address.
 * @param {string} label
 * @param {{key: string, at: string}} where
 * @param {() => void} action
 */
function filterBox(label, { key, at }, action) {
  const element = h('input', { type: 'search', placeholder: label, 'aria-label': label, value: address.get(key) });
  element.addEventListener('input', () => {
    address.set({ [key]: element.value, at }, key);
    action();
  });
  return element;
}
