// Lists examples. The models in dbt/models/dashboard said which filters each one passes.
// A filter here has that test, and the same as a condition over `outcomes` for the SQL that the page offers.

const [EXAMPLES_AT_A_TIME, ANSWERS_SIDE_BY_SIDE, LEAST_CHANGE] = [20, 3, 1e-12];
const IS_WRONG = "coalesce(not is_correct, loss > 0)";
const IS_AMONG_WORST = `coalesce(
        not is_correct, loss > 0 and cume_dist() over (partition by run_id order by loss nulls first) > 0.9, false
      )`;
const OUTCOMES = { wrong: "With mistakes", right: "Flawless", failed: "Failed or missing" };
const FILTER_LABELS = { slice: "Slice", cell: "Gold → predicted", part: "Part", outcome: "Outcome" };
const sqlText = (text) => (text === null ? "null" : `'${text.replaceAll("'", "''")}'`);
const keyOf = (filter) => JSON.stringify([filter.first_name, filter.second_name]);
const loaded = new Map();

function load(board) {
  const script = all("script[data-board]").find((each) => each.dataset.board === board);
  if (!loaded.has(board)) loaded.set(board, JSON.parse(script.textContent));
  return loaded.get(board);
}

// The examples of a system that the page holds. `get` finds one by its id, with its samples.
function examplesOf(system, data) {
  const { exam, answers: numbers } = data.runs[system.run_id];
  const questions = data.exams?.[exam] ?? [];
  questions.places ??= new Map(questions.map(([id], at) => [id, at]));
  const sample = (number) => {
    const [prediction, given, failure, score, loss, failedTests, extracted, places] = data.answers[number];
    return { prediction, given, failure, score, loss, failedTests, extracted, places };
  };
  const example = ([id, input, gold, columns], at) => {
    const samples = numbers.slice(at * system.repeats, (at + 1) * system.repeats).map(sample);
    return { id, input, gold, columns, samples };
  };
  const get = (id) => example(questions[questions.places.get(id)], questions.places.get(id));
  return { size: questions.length, get, all: () => questions.map(example) };
}

function conditionOf({ kind, first_name: first, second_name: second, condition }, system, systems) {
  const run = `run_id = ${sqlText(system.run_id)}`;
  const among = (model, test) =>
    `example_index in (\n    select example_index from ${model}\n    where ${run} and ${test}\n  )`;
  if (condition) return `(${condition})`;
  if (kind === "slice")
    return among("slice_examples", `slice_by = ${sqlText(first)} and slice = ${sqlText(second)}`);
  if (kind === "cell")
    return among(
      "label_pairs",
      `gold is not distinct from ${sqlText(first)} and predicted is not distinct from ${sqlText(second)}`,
    );
  const ranked = systems.filter((each) => each.is_ranked).map((each) => sqlText(each.run_id));
  return {
    wrong: IS_WRONG,
    right: `not ${IS_WRONG}`,
    failed: "prediction is null",
    "wrong in all": `example_id in (
    select example_id from (
      select example_id, ${IS_AMONG_WORST} as is_among_worst
      from outcomes where run_id in (${ranked.join(", ")})
    )
    group by example_id having bool_and(is_among_worst)\n  )`,
  }[first];
}

// One pattern serves both sides. In lists and records, which are JSON, words are parted by quotes and commas.
function searchFor(text) {
  const words = text
    .trim()
    .split(/\s+/)
    .map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll('"', '\\\\?"'));
  const pattern = words.join('(?:[ \\t\\r\\n",]|\\\\[nt])+');
  const expression = new RegExp(pattern, "iu");
  const joined = (example, sample) =>
    [example.id, example.input, example.gold, sample.prediction].filter((each) => each !== null);
  return {
    keeps: (example, sample) => expression.test(joined(example, sample).join("|")),
    sql: `regexp_matches(concat_ws('|', example_id, input, gold, prediction), ${sqlText(pattern)}, 'i')`,
  };
}

function oneRunSql(system, conditions) {
  const where = [`run_id = ${sqlText(system.run_id)}`, ...conditions].join("\n  and ");
  return system.repeats === 1
    ? `select example_id, input, gold, prediction, failure, loss\nfrom outcomes\nwhere ${where}\norder by prediction is null desc, loss desc, example_index`
    : `select example_id, input, gold, list(prediction order by sample) as predictions, avg(loss) as loss\nfrom outcomes\nwhere ${where}\ngroup by all\norder by loss desc`;
}

function twoRunSql(baseline, system, conditions, search, test) {
  const [before, after] = [baseline, system].map((each) => `run_id = ${sqlText(each.run_id)}`);
  const having = [
    test,
    conditions.length && `bool_or(${[after, ...conditions].join(" and ")})`,
    search && `bool_or(${search.sql})`,
  ];
  return `select
  example_id, any_value(input) as input, any_value(gold) as gold,
  avg(score) filter (${before}) as baseline,
  avg(score) filter (${after}) as candidate
from outcomes
where ${before} or ${after}
group by example_id
having ${having.filter(Boolean).join("\n  and ") || "true"}
order by abs(candidate - baseline) desc`;
}

const has = (example, test) => example.samples.some((sample) => test(example, sample));
const byFalling = (rows, measure) =>
  rows
    .map((row) => [measure(row), row])
    .sort((a, b) => b[0] - a[0])
    .map(([, row]) => row);

// Each of these two gives the `rows` to list, their `sql`, and the `columns` of a row's card.
// `total` is how many the whole run has, where the page knows that without holding them.
function oneRunListing({ data, system, systems, chosen, passes, others }, search) {
  const examples = examplesOf(system, data);
  const kept = examples
    .all()
    .filter((each) => has(each, (_, sample) => passes(sample) && (!search || search.keeps(each, sample))));
  const worst = byFalling(kept, ({ samples }) =>
    samples.reduce((sum, each) => sum + (each.prediction === null ? 1e9 : 0) + each.loss, 0),
  );
  const answers = others?.map((each) => [each.name, examplesOf(each, data)]) ?? [["Prediction", examples]];
  const columns = (example) => distinctAnswers(answers, example.id);
  const totals = [system.example_count, data.runs[system.run_id].totals?.[chosen[0]?.place] ?? 0];
  return {
    rows: others ? byFalling(worst, (example) => -columns(example).length) : worst,
    sql: oneRunSql(system, [
      ...chosen.map((each) => conditionOf(each, system, systems)),
      ...(search ? [search.sql] : []),
    ]),
    columns,
    total: search ? null : totals[chosen.length],
  };
}

function twoRunListing({ data, system, systems, chosen, passes, baseline, shown }, search) {
  const before = examplesOf(baseline, data);
  const rise = (example) => example.samples[0].score - before.get(example.id).samples[0].score;
  const sign = (shown === "fixed") === data.is_lower_better ? -1 : 1;
  const kept = examplesOf(system, data)
    .all()
    .filter(
      (example) =>
        example.samples.some(passes) &&
        (shown === "all" || sign * rise(example) > LEAST_CHANGE) &&
        (!search || has(example, search.keeps) || has(before.get(example.id), search.keeps)),
    );
  const test =
    shown !== "all" && `${sign > 0 ? "candidate - baseline" : "baseline - candidate"} > ${LEAST_CHANGE}`;
  return {
    rows: byFalling(kept, (example) => Math.abs(rise(example))),
    sql: twoRunSql(
      baseline,
      system,
      chosen.map((each) => conditionOf(each, system, systems)),
      search,
      test,
    ),
    columns: (example) => [
      [baseline.name, before.get(example.id)],
      [system.name, example],
    ],
  };
}

function summaryOf({ rows, sql, total }, held, size) {
  const [isWhole, onPage] = [held === size, `${count(rows.length)} on this page`];
  const exact = isWhole ? rows.length : total;
  const why = `To stay small, this page holds ${count(held)} of the run’s ${count(size)} examples: the worst overall and behind each figure, and those on which the systems differ most.`;
  return h(
    "div",
    h(
      "p",
      { role: "status" },
      h("b", exact == null ? onPage : plural(exact, "example")),
      !isWhole && exact != null && `, ${onPage}`,
    ),
    !isWhole && h("p.caveat", why),
    h(
      "details",
      h("summary", isWhole ? "The same in SQL" : "The SQL for all of them"),
      h("pre", { tabindex: 0 }, sql),
      note("Give it to ", h("code", "evallake sql"), " or ", h("code", "evallake.sql()"), "."),
    ),
  );
}

function listOf(rows, cardOf) {
  const [cards, more] = [h("div"), h("button", { onclick: () => extend().focus() }, "Show more")];
  const extend = () => {
    const next = rows.slice(cards.children.length, cards.children.length + EXAMPLES_AT_A_TIME).map(cardOf);
    cards.append(...next);
    more.hidden = cards.children.length >= rows.length;
    return next[0];
  };
  extend();
  return h("div", cards, more);
}

function showExamples(systems, at) {
  const [{ filters, examples: data }, notices] = [load(at.board), []];
  const [isChanges, isInAll] = [at.view === "changes", at.view === "wrong in all"];
  const offered = systems.filter(
    (each) => each.run_id && (isChanges ? each.is_comparable : !isInAll || each.is_ranked),
  );
  const named = (name, fallback) => {
    const found = offered.find((each) => each.name === name);
    if (name && !found) notices.push(absent(name));
    return found ?? offered.find((each) => each.name === fallback) ?? offered[0];
  };
  const pairs = all("[data-pair]", main).map((element) => ({
    element,
    names: JSON.parse(element.dataset.pair),
  }));
  const [system, baseline] = [
    named(at.system, pairs[0]?.names[1]),
    isChanges && named(at.baseline, pairs[0].names[0]),
  ];
  const searched =
    pairs.find(({ names }) => names?.includes(system.name) && names.includes(baseline.name)) ?? pairs.at(-1);
  for (const pair of pairs) if (pair !== searched) pair.element.remove();

  const own = filters.filter((each) => !each.run_id || each.run_id === system.run_id);
  const wanted = { ...at, ...(isInAll && { outcome: '["wrong in all",null]' }) };
  const chosen = Object.keys(FILTER_LABELS).flatMap((kind) => {
    const found = own.find((each) => each.kind === kind && keyOf(each) === wanted[kind]);
    if (wanted[kind] && !found) notices.push(absent(wanted[kind]));
    return found ?? [];
  });
  const passes = (sample) => chosen.every((each) => sample.places.includes(each.place));
  const shown = ["fixed", "all"].includes(at.change) ? at.change : "broken";
  const context = {
    data,
    system,
    systems,
    chosen,
    passes,
    baseline,
    shown,
    others: isInAll ? offered : null,
  };
  const [summary, list] = [h("div"), h("div")];
  const fill = (text) => {
    const listing = (isChanges ? twoRunListing : oneRunListing)(context, text?.trim() && searchFor(text));
    summary.replaceChildren(summaryOf(listing, examplesOf(system, data).size, system.example_count));
    list.replaceChildren(
      listOf(listing.rows, (example) => exampleCard(example, listing.columns(example), context, filters)),
    );
  };

  const used = new Set(
    distinct(data.runs[system.run_id].answers).flatMap((number) => data.answers[number].at(-1)),
  );
  const filterPicker = ([kind, label]) => {
    const options = own.filter(
      (each) => each.kind === kind && (used.has(each.place) || chosen.includes(each)),
    );
    const labelled = options.map((each) => [
      keyOf(each),
      kind === "outcome" ? OUTCOMES[each.first_name] : each.label,
    ]);
    return (
      !(isInAll && kind === "outcome") &&
      picker(kind, label, [["", "All"], ...labelled.filter(([, text]) => text)], wanted[kind])
    );
  };
  const systemPicker = (name, label, now) =>
    picker(
      name,
      label,
      offered.map((each) => [each.name, each.name]),
      now.name,
      { part: "" },
    );
  // Typing redraws only the list, so that the field keeps its caret and the next click its target.
  const oninput = ({ target }) => {
    remember({ find: target.value });
    fill(target.value);
  };
  const controls = [
    isChanges && systemPicker("baseline", "Baseline", baseline),
    !isInAll && systemPicker("system", isChanges ? "Candidate" : "System", system),
    isChanges &&
      picker(
        "change",
        "Show",
        [
          ["broken", "Broken"],
          ["fixed", "Fixed"],
          ["all", "All"],
        ],
        shown,
      ),
    ...Object.entries(FILTER_LABELS).map(filterPicker),
    field("Contains", h("input", { type: "search", id: "find", value: at.find, oninput })),
  ];
  const legend = h(
    "p.note.marks-key",
    "Marks: ",
    mark("only in the gold", "missed"),
    " ",
    mark("only in the prediction", "wrong"),
    " ",
    mark("in both", "right"),
  );
  main.querySelector(".controls").append(...controls.filter(Boolean));
  main.querySelector(".examples").append(...notices, summary, legend);
  main.append(list);
  fill(at.find);
}

// Systems that said the same share a column, and the commonest answers come first.
function distinctAnswers(systems, id) {
  const alike = Map.groupBy(systems, ([, examples]) =>
    JSON.stringify(examples.get(id).samples.map((each) => each.prediction)),
  );
  const titled = (group) => [
    group.length > 3 ? plural(group.length, "system") : group.map(([name]) => name).join(", "),
    group[0][1].get(id),
  ];
  return [...alike.values()].sort((a, b) => b.length - a.length).map(titled);
}

// `columns` are pairs of a title and the example as that system answered it. The gold is marked against the last.
function exampleCard(example, columns, { data, system }, filters) {
  const [lossName, sides] = [data.loss_name, SIDES_OF_TASK[system.task] ?? sidesByShape];
  const shown = columns.slice(0, ANSWERS_SIDE_BY_SIDE);
  const [input, gold] = sides(example, shown.at(-1)[1].samples[0]);
  const side = (title, content, ...more) =>
    content && h("div.side", { "data-side": title }, h("h4", title), h("div.pane", content), more);
  const outcomeOf = (sample) =>
    filters.find((each) => each.kind === "outcome" && sample.places.includes(each.place))?.first_name;
  const answer = (sample) => {
    const [outcome, isFailed] = [outcomeOf(sample), sample.prediction === null];
    return h(
      "div.sample",
      isFailed
        ? [badge("failed or missing", "warning"), sample.failure && paragraph(sample.failure)]
        : sides(example, sample)[2],
      !isFailed &&
        outcome === "wrong" &&
        badge(lossName && sample.loss !== null ? `${lossName}: ${count(sample.loss)}` : "wrong", "wrong"),
      !isFailed && outcome === "right" && badge("flawless", "best"),
      sample.given !== null && h("details", h("summary", "As it was given"), plain(parsed(sample.given))),
    );
  };
  const scored = ([first, ...rest]) =>
    (columns.length > 1 || rest.length > 0 || !outcomeOf(first)) &&
    first.score !== null &&
    note(`${rest.length ? "Mean score" : "Score"} ${count(first.score)}`);
  return h(
    "article.card.example",
    { tabindex: -1 },
    h(
      "div.about",
      h("h3", `Example ${example.id}`),
      Object.entries(example.columns ?? {}).map(
        ([name, value]) => value && h("span.note", `${name}: ${value}`),
      ),
    ),
    h(
      "div.sides",
      side("Input", input),
      side("Gold", gold),
      shown.map(([title, { samples }]) => side(title, samples.map(answer), scored(samples))),
    ),
    [example.input, example.gold, ...example.samples.map((each) => each.prediction)].some((text) =>
      text?.endsWith(CUT),
    ) && note("This example is too long to show whole. The lake has all of it."),
    columns.length > shown.length && note(`And ${plural(columns.length - shown.length, "other answer")}.`),
  );
}
