// The second tap of a double tap may land on this page, before its question has been read.
const DOUBLE_TAP_MILLISECONDS = 700;
for (const button of document.querySelectorAll("[name=skip], #leave button")) {
  button.disabled = true;
  setTimeout(() => (button.disabled = false), DOUBLE_TAP_MILLISECONDS);
}

// Browsers refuse `autofocus` in a cross-origin frame. This never takes the focus from its parent.
if (document.hasFocus()) {
  document.querySelector("fieldset")?.querySelector(".typed")?.focus();
}

// The history then holds a GET request, and not the submitted form with its token.
const path = document.querySelector("[data-path]").dataset.path;
history.replaceState(null, "", path);

const token = document.getElementById("leave")?.elements.token.value;
addEventListener(
  "pagehide",
  () => {
    // A page that the back/forward cache restores must hold nothing of the student.
    document.body.replaceChildren();
    if (token) {
      // entry.html decides whether the next page in this tab may use the token.
      sessionStorage.setItem("diagnose-test", JSON.stringify({ path, token, unloadedAt: Date.now() }));
    }
  },
  { once: true },
);
addEventListener("pageshow", (event) => event.persisted && location.reload());
