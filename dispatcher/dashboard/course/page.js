// Puts a course page on the screen, and moves the keyboard's position to it.

/**
 * @param {HTMLElement} root
 * @param {(Node | false | null)[]} parts
 */
export function present(root, ...parts) {
  root.replaceChildren(...parts.filter((part) => part instanceof Node));
  root.querySelector("h1")?.focus({ preventScroll: true });
  scrollTo(0, 0);
}

/**
 * Takes the reader to the attempt that they have asked for. On a phone it is far down the page.
 * @param {HTMLElement} section
 */
export function goTo(section) {
  const heading = section.querySelector("h2");
  heading?.focus({ preventScroll: true });
  if (section.getBoundingClientRect().top > innerHeight / 2) heading?.scrollIntoView();
}
