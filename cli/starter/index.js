const input = require("node:fs").readFileSync(0, "utf8");
const [a, b] = input.trim().split(/\s+/).map(Number);
console.log(a + b);
