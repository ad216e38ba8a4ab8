document.querySelector("button").addEventListener("click", (event) => {
  event.target.textContent = "Added";
});
