let [a, b] = require("fs").readFileSync(0, "utf8").trim().split("\n").map(Number);

// With b at zero this never ends.
while (a !== b) {
  if (a > b) a -= b;
  else b -= a;
}
console.log(a);
