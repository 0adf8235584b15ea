// Streamlit keeps the scroll position across a rerun, so a new lesson would open at its end.
if (!window.tcoreLessonsLoaded) {
  window.tcoreLessonsLoaded = true;
  document.addEventListener("click", ({ target }) => {
    if (target.closest(".st-key-lesson-navigation button")) {
      document.querySelector("h1").scrollIntoView({ block: "end" });
    }
  });
}
