// What a search matches. Every word must be found, and a database's URL is left to its own filter.
const wordsOf = (query) => query.toLowerCase().split(/\s+/).filter(Boolean);
const hasAll = (text, words) => words.every((word) => text.includes(word));

// Gives null if the table does not match. Else it tells whether its name alone does, and which columns the rest is in.
function matchOf(table, words) {
  const name = table.dataset.table.toLowerCase();
  const index = indexes.get(table);
  const rest = words.filter((word) => !name.includes(word));
  const textOf = ([column, said]) => `${name}.${column.toLowerCase()} ${said}`;
  if (!rest.length) return { isByName: true, columns: [] };
  if (!hasAll([index.words, ...index.columns.map(textOf)].join(" "), rest)) return null;

  const isNamed = ([column]) => rest.some((word) => [column.toLowerCase(), `${name}.${column.toLowerCase()}`].includes(word));
  const bestFirst = [isNamed, (one) => hasAll(textOf(one), rest), (one) => rest.some((word) => textOf(one).includes(word))];
  const columns = bestFirst.map((fits) => index.columns.filter(fits)).find((found) => found.length) ?? [];
  return { isByName: false, columns: columns.map(([column]) => column) };
}
