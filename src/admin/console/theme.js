// Light or dark: the system's choice, until the operator makes another.

const THEME = "redoubt.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (systemIsDark.matches ? "dark" : "light");

function apply() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? systemTheme();
}

export function followTheme() {
  systemIsDark.addEventListener("change", apply);
  apply();
}

export function toggleTheme() {
  const wanted = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  if (wanted === systemTheme()) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, wanted);
  apply();
}
