// Calls, objects, strings, sorting, regular expressions, JSON and errors.
function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

var sum = 0;
for (var round = 0; round < +rounds; round++) {
    var rows = [];
    for (var i = 0; i < 300; i++)
        rows.push({ id: (i * 7919 + round) % 1009, name: "row " + i });
    rows.sort(function (a, b) { return a.id - b.id; });
    sum += JSON.parse(JSON.stringify(rows))[17].id + fib(15);
    rows.forEach(function (row) {
        try {
            if (row.id % 10 === 0) throw new RangeError(row.name);
            sum += row.name.replace(/\d+/, "#").length;
        } catch (error) {
            sum += error.message.length;
        }
    });
}
sum;
