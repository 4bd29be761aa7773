// What a reader would find too small, cut off or written over, at the page's present width.
() => {
  const faults = [];
  const shown = query => [...document.querySelectorAll(query)].filter(e => e.checkVisibility());
  const box = element => element.getBoundingClientRect();
  const fault = (what, element) => faults.push(`${what}: ${element.innerText.slice(0, 60)}`);

  for (const part of [document.documentElement, ...shown(".scroll, td")])
    if (part.scrollWidth > part.clientWidth + 1) fault("cut off", part);
  for (const text of shown(".chart :is(figcaption, p, .key, .up, .up span, .across span)")) {
    if (parseFloat(getComputedStyle(text).fontSize) < 12) fault("small", text);
    if (box(text).left < 0 || box(text).right > innerWidth) fault("off the page", text);
  }
  shown(".across span").forEach((label, n, all) => {
    const next = all[n + 1];
    if (next?.parentNode === label.parentNode && box(label).right > box(next).left)
      fault("overlaps", label);
  });
  return faults;
}
