// Searches every student by name, including those beyond the end of the page's list.
const MAX_MATCH_COUNT = 50;
// These letters have no decomposition into a base letter and a mark.
const BASE_LETTERS = { ø: "o", ł: "l", đ: "d", ð: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe", ς: "σ" };

function normalizeName(name) {
  const letters = name.normalize("NFKD").toLowerCase().replace(/[\p{M}'’ʼ]/gu, "");
  return letters.replace(/./gu, (letter) => BASE_LETTERS[letter] ?? letter);
}

// Each entry's markup was escaped when the page was rendered, as the list's was.
const [labels, allMarkup] = JSON.parse(document.getElementById("everyone").textContent);
const students = allMarkup.split(/(?=<section )/).map((markup, index) => ({ name: normalizeName(labels[index]), markup }));

document.getElementById("find").addEventListener("input", (event) => {
  const words = normalizeName(event.target.value).match(/[^\s,]+/g);
  const matches = words ? students.filter(({ name }) => words.every((word) => name.includes(word))) : [];
  const shown = matches.slice(0, MAX_MATCH_COUNT);
  const container = document.getElementById("matches");
  container.innerHTML = shown.map(({ markup }) => markup).join("");
  // Links must keep leading to the list's own entries.
  for (const section of container.children) section.removeAttribute("id");
  const status = shown.length ? `Showing ${shown.length} of ${matches.length}.` : "Nobody has that name.";
  document.getElementById("match-count").textContent = words ? status : "";
});
