// The model, and the look-ups that the pages need.

const model = JSON.parse(document.getElementById("model").textContent);
const systems = new Map(model.systems.map((system) => [system.name, system]));
const owners = new Map(model.owners.map((owner) => [owner.name, owner]));

const membersOf = (system) => [...system.components, ...system.apis, ...system.resources];
const partsOf = (system) => system.environments.flatMap((environment) => environment.parts);
const distinct = (items) => [...new Set(items)];

function parseId(id) {
  const [, kind, system, name] = /^([^:]*):([^/]*)\/(.*)$/s.exec(id);
  return { kind, system, name };
}

// By a member's id, the relations that reach it from other systems.
const incoming = new Map();
for (const system of model.systems) {
  for (const relation of system.relations) {
    if (parseId(relation.target).system === system.name) continue;
    if (!incoming.has(relation.target)) incoming.set(relation.target, []);
    incoming.get(relation.target).push(relation);
  }
}

// An entry that cannot be read has no owner, and may not even be listed under its own name.
const unreadable = model.systems.filter((system) => system.held && !system.owner);
const mayUseAnything = (name) => systems.get(name)?.held ?? unreadable.length > 0;

function sharedBy(system) {
  return [...system.apis, ...system.resources]
    .filter((member) => member.offeredTo.length || incoming.has(member.id))
    .map((member) => {
      const relations = incoming.get(member.id) ?? [];
      const users = distinct(relations.map((relation) => parseId(relation.source).system));
      const others = distinct(member.offeredTo.map((one) => one.split("/")[0])).filter((one) => !users.includes(one));
      return { system, member, relations, users, idle: others.filter((one) => !mayUseAnything(one)), unknown: others.filter(mayUseAnything) };
    });
}

function totalRequests(holders) {
  const total = { pods: 0, cpuMillicores: 0, memoryBytes: 0, storageBytes: 0 };
  for (const { requests } of holders) for (const key in total) total[key] += requests[key];
  return total;
}

const shortId = (id) => id.slice(id.indexOf(":") + 1);
const written = ({ host, path }) => host + path.replace(/\/$/, "");
const environmentNames = new Set(model.systems.flatMap((system) => system.environments.map(({ name }) => name)));

function termsOf(system, environments) {
  return distinct([
    system.name,
    system.owner,
    system.held && "held",
    system.paused && "paused",
    ...membersOf(system).flatMap(({ id, name, type, engine, lang, repo }) => [name, type, engine, lang, repo && `github.com/${repo}`, shortId(id)]),
    ...system.relations.map(({ target }) => shortId(target)),
    ...environments.flatMap((one) => [one.name, one.cluster, one.namespace, ...one.instances.map(({ version }) => version)]),
    ...environments.flatMap((one) => one.parts).flatMap((part) => [part.version, ...part.images, ...part.addresses.map(written)]),
  ]).filter(Boolean);
}

// A pasted URL loses its scheme, port and query.
const withoutUrlParts = (word) => word.replace(/^[a-z]+:\/\/([^/:?#]+)(?::\d+)?([^?#]*?)(?:\.git)?\/?(?:[?#].*)?$/, "$1$2");

// The term that a word matches best. A lower rank is better, and no match is undefined.
function bestMatch(word, system, terms) {
  const tests = [
    (term) => term === word && term === system.name,
    (term) => term === word,
    (term) => term.includes(".") && word.startsWith(`${term}/`),
    (term) => term === system.name && term.includes(word),
    (term) => term.includes(word),
  ];
  for (const [rank, test] of tests.entries()) {
    const term = terms.find((one) => test(one.toLowerCase()));
    if (term) return { term, rank };
  }
}

// Every word must match. Beside an environment's name, the other words must match in that environment.
function search(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean).map(withoutUrlParts);
  const named = words.length > 1 ? words.filter((word) => environmentNames.has(word)) : [];
  const found = model.systems.flatMap((system) => {
    const terms = termsOf(system, system.environments.filter(({ name }) => !named.length || named.includes(name)));
    const matches = words.map((word) => bestMatch(word, system, terms));
    if (!matches.every(Boolean)) return [];
    const matched = distinct(matches.map(({ term }) => term)).filter((term) => term !== system.name && term !== system.owner);
    return { system, matched, rank: matches.reduce((sum, { rank }) => sum + rank, 0) };
  });
  return found.sort((one, other) => one.rank - other.rank);
}
