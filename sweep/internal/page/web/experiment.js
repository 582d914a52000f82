/** One experiment's data, and the ways to look things up in it. */
class Experiment {
  /**
   * @param {Section} section
   * @param {boolean} live
   */
  constructor(section, live) {
    this.section = section;
    this.live = live;
    this.report = section.report;
    this.variants = section.report.variants;
    this.questions = section.grid.questions;
    this.comparisons = new Map(this.report.comparisons.map((c) => [c.variant, c]));
    this.embedded = new Map(section.transcripts.map((t) => [JSON.stringify([t.variant, t.question, t.repetition]), t]));
    /** @type {string[][]} */
    this.rows = [];
  }

  /** @param {string | null} name */
  column(name) {
    return this.variants.findIndex((v) => v.name === name);
  }

  /** The column of the winner, or else of the highest pass rate. */
  featured() {
    if (this.report.winner) return this.column(this.report.winner);
    const rates = this.variants.map((v) => (v.status === 'dropped' ? -1 : v.metrics.pass_rate?.mean ?? -1));
    return rates.reduce((best, rate, i) => (rate > rates[best] ? i : best), 0);
  }

  /**
   * A cell as grid.go writes it.
   * @param {number} row
   * @param {number} column
   */
  cell(row, column) {
    return (this.rows[row] ??= this.section.grid.rows[row].split(','))[column];
  }

  /**
   * @param {number} row
   * @param {number} column
   */
  tally(row, column) {
    let passed = 0, failed = 0, errors = 0;
    for (const c of this.cell(row, column)) {
      if (c === 'p') passed++;
      else if (c === 'f') failed++;
      else if (c === 'e') errors++;
    }
    return { passed, errors, graded: passed + failed, rate: passed / (passed + failed) };
  }

  /**
   * @param {Place} place
   * @returns {Trial[]}
   */
  trials({ row, column }) {
    return [...this.cell(row, column).matchAll(/(-?\d+)([pfe])/g)].map(([, n, initial]) => (
      { repetition: Number(n), outcome: initial === 'p' ? 'pass' : initial === 'f' ? 'fail' : 'error' }));
  }

  /** @param {Place} place */
  key({ row, column, repetition }) {
    return JSON.stringify([this.variants[column].name, this.questions[row], repetition]);
  }

  /** @param {Place} place */
  hasTranscript(place) {
    return this.live ? this.section.recorded : this.embedded.has(this.key(place));
  }

  /**
   * The trial of a cell to show first: one with a transcript, and one that went wrong.
   * @param {Place} place
   * @returns {Trial | undefined}
   */
  telling(place) {
    const trials = this.trials(place);
    const readable = trials.filter((t) => this.hasTranscript({ ...place, repetition: t.repetition }));
    const choice = readable.length ? readable : trials;
    return choice.find((t) => t.outcome === 'fail') ?? choice.find((t) => t.outcome === 'error') ?? choice[0];
  }

  /**
   * A variant's next question, after the given row, with a failure or an error.
   * @param {number} column
   * @returns {Place | undefined}
   */
  nextFailure(column, after = -1) {
    const row = this.questions.findIndex((_, i) => i > after && /[fe]/.test(this.cell(i, column)));
    return row < 0 ? undefined : { row, column };
  }

  /**
   * @param {Place} place
   * @returns {Promise<Transcript | null | undefined>}
   */
  async transcript(place) {
    if (!this.live) return this.embedded.get(this.key(place));
    return ask('transcript', {
      run: shownRun(), experiment: this.report.name, variant: this.variants[place.column].name,
      question: this.questions[place.row], repetition: String(place.repetition),
    });
  }

  /** @param {Variant} variant */
  badges(variant) {
    return [
      variant.name === this.report.winner && badge('winner'),
      variant.name === this.report.baseline && badge('baseline'),
      variant.pareto && badge('front'),
      variant.status !== 'complete' && badge(variant.status),
    ];
  }
}
