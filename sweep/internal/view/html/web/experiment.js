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

  /** @param {string} question */
  row(question) {
    return this.questions.indexOf(question);
  }

  /** The column of the variant that the verdict is about. */
  featured() {
    return this.column(this.section.featured);
  }

  /** @param {number} row */
  prompt(row) {
    return this.section.wording.prompts[row] ?? '';
  }

  /**
   * A question that was given no id has a hash for one, and goes by its prompt.
   * @param {number} row
   */
  isUnnamed(row) {
    return !!this.prompt(row) && /^[0-9a-f]{12}$/.test(this.questions[row]);
  }

  /** @param {number} row */
  title(row) {
    return this.isUnnamed(row) ? this.prompt(row) : this.questions[row];
  }

  /**
   * Puts prompts in place of the hashes that a sentence names questions by.
   * @param {string} sentence
   */
  withTitles(sentence) {
    return sentence.replace(/(?<=")[0-9a-f]{12}(?=")/g, (id) => (this.row(id) < 0 ? id : this.title(this.row(id))));
  }

  /** @param {number} row */
  tags(row) {
    return this.section.grid.tags?.[row] ?? [];
  }

  /** @param {number} row */
  rubrics(row) {
    const { rubrics, texts } = this.section.wording;
    return (rubrics[row] ?? []).map(([check, rubric, reference]) => (
      { check: texts[check], rubric: texts[rubric], reference: texts[reference] }));
  }

  /**
   * A variant's fields by name, if they are in this page.
   * @param {number} column
   */
  definition(column) {
    const { texts, fields } = this.section.definitions;
    const own = fields[column];
    return own ? new Map(own.map(([name, value]) => [texts[name], texts[value]])) : null;
  }

  /**
   * Goes by the texts' indexes, since two that were cut may look alike.
   * @param {number[]} pair
   * @param {string} name
   */
  sameField(pair, name) {
    const { texts, fields } = this.section.definitions;
    const [a, b] = pair.map((column) => fields[column]?.find(([field]) => texts[field] === name)?.[1]);
    return a === b;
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
    return [...this.cell(row, column).matchAll(/(-?\d+)([pfe])(?:\((\d+)\))?/g)].map(([, n, initial, ending]) => {
      const { stop = '', failed = [] } = this.section.grid.endings[Number(ending)] ?? {};
      const outcome = initial === 'p' ? 'pass' : initial === 'f' ? 'fail' : 'error';
      return { repetition: Number(n), outcome, stop, failed };
    });
  }

  /**
   * The rows on which b passes less often than a, or more, from the largest change.
   * @param {number} a
   * @param {number} b
   * @param {'worse' | 'better'} direction
   */
  changed(a, b, direction) {
    const sign = direction === 'worse' ? -1 : 1;
    return this.questions.map((_, row) => ({ row, by: sign * (this.tally(row, b).rate - this.tally(row, a).rate) }))
      .filter(({ by }) => by > 0).sort((x, y) => y.by - x.by).map(({ row }) => row);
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
   * It is of the run that this page shows, even if there is a later one by now.
   * @param {Place} place
   * @returns {Promise<Transcript | null | undefined>}
   */
  async transcript(place) {
    if (!this.live) return this.embedded.get(this.key(place));
    return ask('transcript', {
      run: this.report.run, experiment: this.report.name, variant: this.variants[place.column].name,
      question: this.questions[place.row], repetition: String(place.repetition),
    });
  }

  /**
   * @param {Variant} variant
   * @param {string} verdict
   */
  gatesOf(variant, verdict) {
    return this.report.gates.filter((gate) => gate.variant === variant.name && gate.verdict === verdict);
  }

  /** @param {Variant} variant */
  badges(variant) {
    const { winner, goal, baseline } = this.report;
    const fails = this.gatesOf(variant, 'fail').length > 0;
    return [
      variant.name === winner && badge(goal?.title === 'Winner' ? 'winner' : 'leader'),
      fails && badge('fails a gate', 'fail'),
      !fails && this.gatesOf(variant, 'inconclusive').length > 0 && badge('gate inconclusive', 'incomplete'),
      variant.name === baseline ? badge('baseline') : variant.reference && badge('counterpart'),
      variant.pareto && badge('front'),
      variant.status !== 'complete' && badge(variant.status),
    ];
  }
}
