// The scripts of this folder are joined into one, so they share a scope.
// These types describe what document.go and package result write.

/**
 * @typedef {number | null} Figure null is unknown
 * @typedef {{mean: Figure, low: Figure, high: Figure}} Estimate
 * @typedef {{name: string, trials: number}} Count
 * @typedef {Estimate & {passed: number, failed: number}} Part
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
 * @property {Labelled} [labelled]
 * @property {boolean} [reference]
 * @property {boolean} rough
 * @property {Estimate} [volume_cost_usd]
 * @property {Record<string, Part> | null} by_tag
 * @property {Record<string, Part> | null} by_check
 * @property {Record<string, Part> | null} by_stop_reason
 *
 * @typedef {{difference: Estimate, verdict: string, on_suite: {verdict: string}}} Difference
 *
 * @typedef {object} Comparison
 * @property {string} variant
 * @property {string} against
 * @property {string} summary
 * @property {Difference} pass_rate
 * @property {Difference} score
 * @property {Difference} [check]
 * @property {{difference: Estimate, verdict: string}} [labelled]
 * @property {{ratio: Estimate, verdict: string}} cost_usd
 *
 * @typedef {{name: string, variant: string | null, verdict: string, reason: string}} Gate
 *
 * @typedef {object} Holdout
 * @property {number} questions
 * @property {string | null} chosen
 * @property {'better' | 'cheaper' | 'worse' | 'no_gain' | 'untested'} verdict
 * @property {Estimate} quality
 * @property {Estimate} against_quality
 * @property {Estimate} cost_usd
 * @property {Comparison | null} comparison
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
 * @property {string} quality
 * @property {boolean} scored
 * @property {number} [volume]
 * @property {string} [part]
 * @property {{variant: string, tag: string, summary: string}} [weak_spot]
 * @property {{title: string, expected: Estimate, max_loss: Figure} | null} goal
 * @property {Holdout} [holdout]
 * @property {{tried: number}} [search]
 * @property {Optimization} [optimization]
 * @property {Variant[]} variants
 * @property {Comparison[]} comparisons
 * @property {Gate[]} gates
 * @property {{agent_usd: Figure, judge_usd: Figure, user_usd: Figure, proposer_usd?: Figure}} spend
 * @property {string[] | null} notes
 * @property {string[] | null} warnings
 *
 * @typedef {object} Attachment
 * @property {string} name
 * @property {string} media_type
 * @property {number} bytes
 * @property {number} [width]
 * @property {number} [height]
 * @property {number} [pages]
 *
 * @typedef {object} Given
 * @property {Attachment[]} [attachments]
 * @property {{ name: string, description?: string, parameters?: object }[]} [tools]
 * @property {string[]} [files]
 *
 * @typedef {object} Step
 * @property {string} kind
 * @property {string} [role]
 * @property {boolean} [by_user]
 * @property {string} [text]
 * @property {string} [reasoning]
 * @property {string} [model]
 * @property {{input_tokens: number, output_tokens: number, cache_read_tokens?: number, reasoning_tokens?: number,
 *   billed_usd?: number}} [usage]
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
 * @property {Figure} user_cost_usd
 * @property {string} [user_instructions]
 * @property {string} [state]
 * @property {Figure} duration_ms
 * @property {Figure} input_tokens
 * @property {Figure} output_tokens
 * @property {string} prompt
 * @property {Record<string, string>} [cells]
 * @property {Given} [given]
 * @property {string} answer
 * @property {string} [detail]
 * @property {string} [error]
 * @property {{check: string, outcome: Outcome, reason?: string}[]} [checks]
 * @property {Step[]} [steps]
 * @property {string[]} [warnings]
 *
 * @typedef {object} Grid
 * @property {number} total
 * @property {string[]} questions
 * @property {(string[] | null)[]} [tags]
 * @property {string[]} rows
 * @property {{stop?: string, failed?: string[]}[]} endings
 *
 * @typedef {object} Section
 * @property {Findings} report
 * @property {number} trials
 * @property {number} variants
 * @property {{title: string, svg: string}[]} charts
 * @property {string} featured
 * @property {Grid} grid
 * @property {{prompts: string[], rubrics: ([number, number, number][] | null)[], texts: string[]}} wording
 * @property {{texts: string[], fields: ([number, number][] | null)[]}} definitions
 * @property {{variants: Failures[]}} causes
 * @property {boolean} recorded
 * @property {Transcript[]} transcripts
 * @property {string[]} omissions
 *
 * @typedef {{live: boolean, problem?: string, version: string, experiments: Section[]}} PageData
 * @typedef {{id: string, started?: string, experiments: string[] | null}} RunInfo
 *
 * @typedef {object} Progress
 * @property {string} version
 * @property {string} run
 * @property {boolean} running
 * @property {number} done
 * @property {number} total
 * @property {number} errors
 * @property {Figure} spend_usd
 *
 * @typedef {{repetition: number, outcome: Outcome, stop: string, failed: string[]}} Trial
 * @typedef {{row: number, column: number, repetition?: number}} Place a question and a variant, by index
 * @typedef {Node | string | null | undefined | false} Child
 */
