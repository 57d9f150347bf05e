// Like tests/programs/work.js, but with no errors: uftrace loses its place at Duktape's longjmp.
function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

var sum = 0;
for (var round = 0; round < +rounds; round++) {
    var rows = [];
    for (var i = 0; i < 300; i++)
        rows.push({ id: (i * 7919 + round) % 1009, name: "row " + i });
    rows.sort(function (a, b) { return a.id - b.id; });
    sum += JSON.parse(JSON.stringify(rows))[17].id + fib(15);
}
sum;
