/** @typedef {(value: number) => string} Format */

const wholeNumbers = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const cents = new Intl.NumberFormat('en', { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const threeDigits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

/** @type {Format} */
const whole = (value) => wholeNumbers.format(value);

/** @type {Format} */
const amount = (value) => (value >= 100 ? whole(value) : threeDigits.format(value));

/**
 * Only all is 100%, and only none is 0%.
 * @type {Format}
 */
const percent = (value) => {
  if (value > 0.999 && value < 1) return '>99.9%';
  if (value < 0.001 && value > 0) return '<0.1%';
  return `${(value * 100).toFixed(1)}%`;
};

/** @type {Format} */
const points = (value) => `${value < 0 ? '−' : value > 0 ? '+' : ''}${Math.abs(value * 100).toFixed(1)}`;

/**
 * As format.USD writes them in Go, which a test holds it to. Intl alone would round 1.005 up,
 * although that number is stored as a little less.
 * @type {Format}
 */
const dollars = (value) => {
  if (value < 0) return `-${dollars(-value)}`;
  const rounded = Number(value >= 1 ? value.toFixed(2) : value.toPrecision(3));
  return `$${rounded >= 1 ? cents.format(rounded) : amount(rounded).replace(/\.\d$/, '$&0')}`;
};

/** @type {Format} */
const milliseconds = (value) => {
  if (value > 0 && value < 0.1) return '<0.1 ms';
  return value >= 1000 ? `${amount(value / 1000)} s` : `${amount(value)} ms`;
};

/** @type {Format} */
const times = (value) => `${amount(value)}×`;

/**
 * @param {Figure | undefined} value
 * @param {Format} format
 */
function figure(value, format) {
  return value == null ? 'unknown' : format(value);
}

/**
 * @param {Estimate | undefined} estimate
 * @param {Format} format
 */
function interval(estimate, format) {
  return estimate?.low == null || estimate.high == null ? '' : `${format(estimate.low)} to ${format(estimate.high)}`;
}

/**
 * @param {number} n
 * @param {string} noun
 */
function counted(n, noun) {
  return `${whole(n)} ${noun}${n === 1 ? '' : 's'}`;
}
