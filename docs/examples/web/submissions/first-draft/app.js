document.querySelector("button").addEventListener("click", () => {
  alert("Added");
});
