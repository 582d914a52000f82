/** @typedef {{text: string, marked: boolean}} Piece */

/**
 * Pairs the items of a longest common subsequence. Where that would take long, it pairs only the two ends.
 * @param {string[]} a
 * @param {string[]} b
 * @returns {[number, number][]}
 */
function commonItems(a, b) {
  const mostCells = 4_000_000;
  const shorter = Math.min(a.length, b.length);
  let head = 0;
  while (head < shorter && a[head] === b[head]) head++;
  let tail = 0;
  while (head + tail < shorter && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const rows = a.length - head - tail;
  const columns = b.length - head - tail;
  /** @type {[number, number][]} */
  const pairs = Array.from({ length: head }, (_, i) => [i, i]);
  if (rows * columns <= mostCells) {
    const longest = Array.from({ length: rows + 1 }, () => new Uint16Array(columns + 1));
    for (let i = rows - 1; i >= 0; i--) {
      for (let j = columns - 1; j >= 0; j--) {
        const same = a[head + i] === b[head + j];
        longest[i][j] = same ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
      }
    }
    for (let i = 0, j = 0; i < rows && j < columns;) {
      if (a[head + i] === b[head + j]) pairs.push([head + i++, head + j++]);
      else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
      else j++;
    }
  }
  for (let i = tail; i > 0; i--) pairs.push([a.length - i, b.length - i]);
  return pairs;
}

/**
 * Keeps the parts that two texts share, in order, and has each stretch between them looked at more closely.
 * @param {string[]} a
 * @param {string[]} b
 * @param {(a: string, b: string) => Piece[][]} between
 * @returns {Piece[][]} for each text
 */
function aligned(a, b, between) {
  /** @type {Piece[][]} */
  const sides = [[], []];
  let from = [0, 0];
  for (const [i, j] of [...commonItems(a, b), [a.length, b.length]]) {
    const stretch = between(a.slice(from[0], i).join(''), b.slice(from[1], j).join(''));
    sides.forEach((side, s) => {
      for (const piece of [...stretch[s], { text: a[i] ?? '', marked: false }]) {
        if (piece.text) side.push(piece);
      }
    });
    from = [i + 1, j + 1];
  }
  return sides;
}

/**
 * Joins neighbours of a kind. A space between two marked words is marked with them.
 * @param {Piece[]} pieces
 */
function joinedPieces(pieces) {
  /** @type {Piece[]} */
  const joined = [];
  pieces.forEach(({ text, marked }, i) => {
    const bridge = text === ' ' && !!pieces[i - 1]?.marked && !!pieces[i + 1]?.marked;
    const last = joined.at(-1);
    if (last?.marked === (marked || bridge)) last.text += text;
    else joined.push({ text, marked });
  });
  return joined;
}

/**
 * Marks where two texts differ: line by line, then word by word in the lines that do.
 * @param {string} a
 * @param {string} b
 */
function differences(a, b) {
  /** @param {string} text */
  const lines = (text) => `${text}\n`.split(/(?<=\n)/);
  const inA = new Set(lines(a));
  const moved = new Set(lines(b).filter((line) => inA.has(line))); // such a line is marked whole
  const word = /\p{Script=Han}|[\p{L}\p{M}\p{N}_]+(?:\.\d+)?|./gsu;
  /** @param {string} text */
  const words = (text) => text.split(/(?<=\n)/).flatMap((line) => (moved.has(line) ? line : line.match(word) ?? []));
  /** @type {(...texts: string[]) => Piece[][]} */
  const allMarked = (...texts) => texts.map((text) => [{ text, marked: true }]);
  return aligned(lines(a), lines(b), (x, y) => aligned(words(x), words(y), allMarked)).map(joinedPieces);
}
