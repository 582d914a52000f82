/** @param {string | undefined} text */
function prose(text) {
  return text ? h('pre', { tabindex: text.length > 800 ? '0' : '-1' }, text) : null;
}

/** @param {Step} step */
function stepFigures({ kind, model, usage, cost_usd: cost, duration_ns: duration, wait_ns: wait, call }) {
  const request = ['model', 'summary', 'user_model', 'embedding'].includes(kind);
  return [
    model && `by ${model}`,
    usage && `${whole(usage.input_tokens)} in${usage.cache_read_tokens ? ` (${whole(usage.cache_read_tokens)} cached)` : ''}`,
    usage && `${whole(usage.output_tokens)} out${usage.reasoning_tokens ? ` (${whole(usage.reasoning_tokens)} reasoning)` : ''}`,
    request && !usage && 'tokens unknown',
    cost == null ? request && 'cost unknown' : (request || cost > 0) && dollars(cost),
    usage?.billed_usd != null && `billed ${dollars(usage.billed_usd)}`,
    duration && milliseconds(duration / 1e6),
    wait && `waited ${milliseconds(wait / 1e6)}`,
    call && call.attempts !== 1 && (call.attempts ? `${call.attempts} attempts` : 'not run'),
    call?.cut_from && `cut from ${whole(call.cut_from)} bytes`,
  ].filter(Boolean).join(' · ');
}

/** @param {Given} given */
function givenView({ attachments = [], tools = [], files = [] }) {
  return [
    ...attachments.map(({ name, media_type: type, width, height, pages, bytes }) => {
      const extent = pages ? `${whole(pages)} ${pages === 1 ? 'page' : 'pages'}` : `${width} × ${height}`;
      return h('p', { class: 'facts' }, badge('attached'), `${name} · ${type} · ${extent} · ${whole(bytes)} bytes`);
    }),
    ...tools.map(({ name, description, parameters }) => folded('tool', `Tool question/${name}`,
      [description, parameters && JSON.stringify(parameters, null, 2)].filter(Boolean).join('\n\n') || name)),
    folded('files', 'Files', files.join('\n')),
  ];
}

/** @param {Step} step */
function stepView(step) {
  const { call } = step;
  /** @type {Record<string, string | undefined>} */
  const titles = {
    user: 'User',
    user_model: 'Simulated user',
    model: 'Model',
    program: 'Program',
    embedding: 'Embeddings',
    summary: 'Context compacted',
    failed: step.by_user ? 'Failed request of the simulated user' : 'Failed request',
    example: `Example, ${step.role}`,
    history: `History, ${step.role}`,
  };
  const title = call ? [call.server, call.tool].filter(Boolean).join('/') : titles[step.kind] ?? step.kind;
  return h('li', { 'data-step': step.kind },
    h('header', {}, h('b', {}, title), call?.is_error && badge('tool error', 'error'), h('small', {}, stepFigures(step))),
    step.reasoning && h('details', {}, h('summary', {}, 'Reasoning'), prose(step.reasoning)),
    prose(step.text),
    call && [h('small', {}, 'Arguments'), prose(call.arguments), h('small', {}, 'Result'), prose(call.result)]);
}

/**
 * @param {string} kind
 * @param {string} title
 * @param {string | undefined} text
 */
function folded(kind, title, text) {
  if (!text) return null;
  const summary = h('summary', {}, h('b', {}, title), h('span', {}, text.slice(0, 200)));
  return h('details', { class: 'folded', 'data-kind': kind }, summary, prose(text));
}

/**
 * @param {Transcript} t
 * @param {{check: string, rubric: string, reference: string}[]} rubrics
 */
function checksView(t, rubrics) {
  const left = [...rubrics]; // two judges of a question may share a label
  return h('ul', { class: 'checks' }, (t.checks ?? []).map(({ check, outcome, reason }) => {
    const at = left.findIndex((rubric) => rubric.check === check);
    const [given] = at < 0 ? [] : left.splice(at, 1);
    return h('li', {}, badge(outcome), h('b', {}, check), prose(reason),
      folded('rubric', 'Rubric', given?.rubric), folded('reference', 'Reference', given?.reference));
  }));
}

/**
 * @param {Experiment} experiment
 * @param {Place} place
 * @param {Transcript} t
 */
function transcriptView(experiment, { row, column }, t) {
  const steps = t.steps?.length ? [...t.steps] : [{ kind: 'user', text: t.prompt }];
  if (t.answer && !steps.some((step) => ['model', 'program'].includes(step.kind) && step.text === t.answer)) {
    steps.push({ kind: 'Answer', text: t.answer });
  }
  const totals = [
    t.stop_reason,
    `cost ${figure(t.cost_usd, dollars)}`,
    t.user_cost_usd && `simulated user ${dollars(t.user_cost_usd)}`,
    t.judge_cost_usd && `judge ${dollars(t.judge_cost_usd)}`,
    t.duration_ms != null && milliseconds(t.duration_ms),
    `tokens ${figure(t.input_tokens, whole)} in, ${figure(t.output_tokens, whole)} out`,
  ];
  return [
    h('p', { class: 'facts' }, badge(t.outcome), totals.filter(Boolean).join(' · ')),
    ...[t.error, t.detail, ...(t.warnings ?? [])].map((text) => text && h('p', { class: 'warning' }, text)),
    checksView(t, experiment.rubrics(row)),
    folded('system', 'System prompt', experiment.definition(column)?.get('system')),
    ...Object.entries(t.cells ?? {}).map(([name, cell]) => folded('cell', `row.${name}`, cell)),
    folded('user', 'The simulated user’s instructions', t.user_instructions),
    ...givenView(t.given ?? {}),
    h('ol', { class: 'steps' }, steps.map(stepView)),
    folded('state', 'The state at the end', t.state),
  ];
}

/**
 * @param {Experiment} experiment
 * @param {Place} place
 * @param {Trial} trial
 * @returns {Promise<Child[]>}
 */
async function loadTranscript(experiment, place, { repetition, outcome }) {
  let absent = 'These results have no transcripts.';
  if (experiment.section.recorded) {
    absent = experiment.live
      ? 'This trial has no stored transcript.'
      : 'This transcript is not in this file; sweep view has them all.';
  }
  try {
    const transcript = await experiment.transcript({ ...place, repetition });
    if (!transcript) return [h('p', { class: 'hint' }, absent)];
    const changed = transcript.outcome !== outcome; // an error that has been run again, or a file that was rewritten
    return [
      changed && h('p', { class: 'warning' }, 'This trial has changed since the page was loaded. Reload it.'),
      ...transcriptView(experiment, place, transcript),
    ];
  } catch (error) {
    return [h('p', { class: 'warning' }, `The transcript could not be loaded. Is sweep view still running? ${error}`)];
  }
}
