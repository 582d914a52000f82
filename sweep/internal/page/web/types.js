// The scripts of this folder are joined into one, so they share a scope.
// These types describe what document.go and package result write.

/**
 * @typedef {number | null} Figure null is unknown
 * @typedef {{mean: Figure, low: Figure, high: Figure}} Estimate
 * @typedef {{name: string, trials: number}} Count
 * @typedef {'pass' | 'fail' | 'error'} Outcome
 *
 * @typedef {object} Variant
 * @property {string} name
 * @property {string[] | null} aliases
 * @property {string} status
 * @property {{reason: string}} [dropped]
 * @property {number} passed
 * @property {number} failed
 * @property {number} errors
 * @property {number} missing
 * @property {Record<string, Estimate | undefined>} metrics
 * @property {boolean} pareto
 * @property {Count[] | null} stop_reasons
 * @property {Count[] | null} error_causes
 *
 * @typedef {object} Comparison
 * @property {string} variant
 * @property {string} against
 * @property {string} summary
 * @property {{difference: Estimate, verdict: string}} pass_rate
 * @property {{ratio: Estimate, verdict: string}} cost_usd
 *
 * @typedef {{name: string, variant: string | null, verdict: string, reason: string}} Gate
 *
 * @typedef {object} Findings
 * @property {string} name
 * @property {string} run
 * @property {string} baseline
 * @property {string | null} winner
 * @property {string} scope
 * @property {string} summary
 * @property {boolean} complete
 * @property {boolean} simulated
 * @property {number} questions
 * @property {{description: string, frequency: Figure} | null} goal
 * @property {Variant[]} variants
 * @property {Comparison[]} comparisons
 * @property {Gate[]} gates
 * @property {{agent_usd: Figure, judge_usd: Figure}} spend
 * @property {string[] | null} notes
 * @property {string[] | null} warnings
 *
 * @typedef {object} Step
 * @property {string} kind
 * @property {string} [text]
 * @property {string} [reasoning]
 * @property {{input_tokens: number, output_tokens: number, cache_read_tokens?: number, reasoning_tokens?: number}} [usage]
 * @property {number} [cost_usd]
 * @property {number} [duration_ns]
 * @property {number} [wait_ns]
 * @property {{server?: string, tool: string, arguments: string, result: string, is_error?: boolean, attempts: number, cut_from?: number}} [call]
 *
 * @typedef {object} Transcript
 * @property {string} variant
 * @property {string} question
 * @property {number} repetition
 * @property {Outcome} outcome
 * @property {string} stop_reason
 * @property {Figure} cost_usd
 * @property {Figure} judge_cost_usd
 * @property {Figure} duration_ms
 * @property {Figure} input_tokens
 * @property {Figure} output_tokens
 * @property {string} prompt
 * @property {string} answer
 * @property {string} [detail]
 * @property {string} [error]
 * @property {{check: string, outcome: Outcome, reason?: string}[]} [checks]
 * @property {Step[]} [steps]
 * @property {string[]} [warnings]
 *
 * @typedef {object} Section
 * @property {Findings} report
 * @property {number} trials
 * @property {number} variants
 * @property {{title: string, svg: string}[]} charts
 * @property {{total: number, questions: string[], rows: string[]}} grid
 * @property {{texts: string[], fields: ([number, number][] | null)[]}} definitions
 * @property {boolean} recorded
 * @property {Transcript[]} transcripts
 * @property {string[]} omissions
 *
 * @typedef {{live: boolean, problem?: string, experiments: Section[]}} PageData
 * @typedef {{id: string, started?: string, experiments: string[] | null}} RunInfo
 * @typedef {{run: string, running: boolean, done: number, total: number, errors: number, spend_usd: Figure}} Progress
 *
 * @typedef {{repetition: number, outcome: Outcome}} Trial
 * @typedef {{row: number, column: number, repetition?: number}} Place a question and a variant, by index
 * @typedef {Node | string | null | undefined | false} Child
 */
