/**
 * The ways to look for a word, strictest first. A setting or a number is taken whole where it can be.
 * @param {string} word
 */
function patternsOf(word) {
  const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const number = /\d$/.test(word);
  const wholeNumber = `${literal}(?!\\.?\\d)`;
  if (word.includes('=')) {
    const level = `${literal}(?![^\\s,@])`;
    return [`(?<![^\\s,])${level}`, level, number ? wholeNumber : literal];
  }
  return number ? [`(?<!\\d)${wholeNumber}`, literal] : [literal];
}

/**
 * Finds the texts that have all of a query's words.
 * @param {string} query
 * @param {string[]} texts
 * @returns {number[]} their indexes
 */
function matching(query, texts) {
  let found = [...texts.keys()];
  for (const word of query.split(/[\s,]+/).filter(Boolean)) {
    const patterns = patternsOf(word).map((source) => new RegExp(source, 'i'));
    const pattern = patterns.find((candidate) => texts.some((text) => candidate.test(text)));
    found = found.filter((i) => pattern?.test(texts[i]));
  }
  return found;
}
