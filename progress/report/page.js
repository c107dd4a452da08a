for (const figure of document.querySelectorAll("figure.pictures")) {
  const [baseline, result, under, over] = figure.querySelectorAll("img");
  const slider = figure.querySelector("input");
  under.src = result.src;
  over.src = baseline.src;
  const wipe = () => { over.style.clipPath = `inset(0 ${100 - slider.value}% 0 0)`; };
  slider.addEventListener("input", wipe);
  wipe();
}
