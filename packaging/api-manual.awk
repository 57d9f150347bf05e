# Makes the pages of section 3 from the public headers.
# usage: awk -v version=VERSION -v folder=FOLDER -f api-manual.awk include/latent/*.h
#
# A header's first comment is its page's description. Each later paragraph is an entry: its
# declarations, then their comment. Left out are paragraphs whose comment starts with "Private",
# all that follows "The rest is", and the headers named in `support`. Their functions are listed in
# liblatent(3). Each name, including those on a comment's indented lines, gets a page that leads to
# its header's.

BEGIN {
	support = "^(argument|build|grace|item|latent|module|note)$"
}

function replace(text, old, new,    at, done) {
	while ((at = index(text, old))) {
		done = done substr(text, 1, at - 1) new
		text = substr(text, at + length(old))
	}
	return done text
}

function literal(text) {
	text = replace(replace(text, "\\", "\\e"), "-", "\\-")
	return "\\&" replace(replace(text, "'", "\\(aq"), "\t", "    ")
}

# Puts each match of `pattern` in `font`, less `left` and `right` characters at its ends.
function mark(text, pattern, font, left, right,    done) {
	while (match(text, pattern)) {
		done = done substr(text, 1, RSTART - 1) "\\f" font
		done = done substr(text, RSTART + left, RLENGTH - left - right) "\\fR"
		text = substr(text, RSTART + RLENGTH)
	}
	return done text
}

function prose(text) {
	text = mark(mark(literal(text), "@[a-z_]+", "I", 1, 0), "`[^`]*`", "B", 1, 1)
	return mark(text, "(latent|LATENT)_[A-Za-z0-9_]+", "B", 0, 0)
}

# The first name of latent's on a line that is followed by `after`.
function name_before(line, after) {
	if (!match(line, "(latent|LATENT)_[A-Za-z0-9_]+" after))
		return ""
	line = substr(line, RSTART, RLENGTH)
	sub(/[^A-Za-z0-9_].*/, "", line)
	return line
}

function claim(name) {
	if (name == "" || (name in home))
		return
	home[name] = page
	names[page] = names[page] (names[page] == "" ? "" : ",\n") name
}

function format_comment(text, gap,    lines, count, i, shown, out) {
	count = split(text, lines, "\n")
	for (i = 1; i < count; i++) {
		if (lines[i] ~ /^\t/) {
			claim(name_before(lines[i], "[(]"))
			out = out (shown ? "" : ".EX\n") literal(lines[i]) "\n"
			shown = 1
		} else if (lines[i] == "" && shown && lines[i + 1] ~ /^\t/) {
			out = out "\\&\n"
		} else {
			out = out (shown ? ".EE\n" : "") (lines[i] == "" ? gap : prose(lines[i])) "\n"
			shown = 0
		}
	}
	return out (shown ? ".EE\n" : "")
}

function end_entry() {
	if (!hidden && comment !~ /^Private/ && code comment != "") {
		body[page] = body[page] ".PP\n" (code == "" ? "" : ".EX\n" code ".EE\n")
		if (code == "")
			body[page] = body[page] format_comment(comment, ".PP")
		else if (comment != "")
			body[page] = body[page] ".RS 4\n" format_comment(comment, ".PP") ".RE\n"
	}
	code = comment = ""
}

function end_comment() {
	in_comment = 0
	if (comment ~ /^The rest is/)
		hidden = 1
	if (described++ || hidden)
		return
	summary[page] = replace(comment, "\n", " ")
	sub(/[.:] .*/, "", summary[page])
	gsub(/`/, "", summary[page])
	description[page] = format_comment(comment, ".PP")
	comment = ""
}

function declare(line, name) {
	if (hidden || comment ~ /^Private/)
		return
	claim(name)
	line = literal(line)
	code = code (name == "" ? line : replace(line, name, "\\fB" name "\\fR")) "\n"
}

FNR == 1 {
	end_entry()
	header = FILENAME
	gsub(/.*\/|\.h$/, "", header)
	page = "latent_" header
	hidden = header ~ support
	described = 0
	if (!hidden) {
		pages[++page_count] = page
		claim(page)
	}
}

continued { continued = /\\$/; next }
in_function { in_function = !/^}/; next }

/^\/\*/ && !/clang-format|NOLINT/ {
	end_entry()
	in_comment = 1
}

in_comment {
	line = $0
	last = sub(/ *\*\/$/, "", line)
	sub(/^[\/ ]\* ?/, "", line)
	if (line != "" || (comment != "" && !last))
		comment = comment line "\n"
	if (last)
		end_comment()
	next
}

/^$/ { if (!in_type) end_entry(); next }
/^\{/ { in_function = 1; next }

/^#define/ {
	continued = /\\$/
	line = $0
	if (match(line, /^#define [A-Za-z0-9_]+\([^)]*\)/))
		line = substr(line, 9, RLENGTH - 8)
	sub(/[ \t]*\\$/, "", line)
	if (NF > 2)
		declare(line, name_before(line, ""))
	next
}

/^#|^LATENT_API_|^\/\*/ { next }

{
	if (/^(struct|enum) [a-z_]+ \{/)
		in_type = 1
	name = name_before($0, in_type ? "( [{]|,| =)" : "[(]")
	if (hidden && !in_type && /^[a-z]/ && !/^(static|typedef|extern "|template)/)
		internal[++internal_count] = name
	line = $0
	sub(/^static (inline|LATENT_INLINE) /, "", line)
	declare(line (line != $0 && /\)$/ ? ";" : ""), name)
	if (/^}/)
		in_type = 0
}

function write_page(page, summary, header, text, see_also,    file) {
	file = folder "/" page ".3"
	printf ".TH %s 3 \"\" \"latent %s\" \"latent manual\"\n", toupper(page), version > file
	printf ".nh\n.ad l\n.SH NAME\n%s \\- %s\n", names[page], summary > file
	printf ".SH SYNOPSIS\n.B #include <latent/%s.h>\n.PP\n", header > file
	printf "Build with \\fBlatent cc\\fR, or with the flags of\n" > file
	printf "\\fBpkg\\-config \\-\\-cflags \\-\\-libs latent\\fR.\n" > file
	printf ".SH DESCRIPTION\n%s.SH SEE ALSO\n%s\n", text, see_also > file
	close(file)
}

function write_overview(    i, text) {
	page = "liblatent"
	claim(page)
	text = "The library changes the code of a running program. It needs libc alone, and works\n"
	text = text "from C11 and C++17. Unless a page says otherwise, functions return 0 or a\n"
	text = text "negative errno.\n"
	for (i = 1; i <= page_count; i++)
		text = text ".TP\n.BR " pages[i] " (3)\n" summary[pages[i]] "\n"
	for (i = 1; i <= internal_count; i++)
		claim(internal[i])
	text = text ".PP\nThe functions named on this page are what the macros of those headers expand\n"
	text = text "to. They are part of the ABI, but a program has no need to call them itself.\n"
	write_page(page, "run-time code patching", "latent", text, ".BR latent (1)")
}

END {
	end_entry()
	for (i = 1; i <= page_count; i++) {
		page = pages[i]
		sub(/^\.PP\n/, "", body[page])
		write_page(page, summary[page], substr(page, 8),
			description[page] ".SH INTERFACE\n" body[page], ".BR liblatent (3)")
	}
	write_overview()
	for (name in home) {
		if (name != home[name]) {
			file = folder "/" name ".3"
			print ".so man3/" home[name] ".3" > file
			close(file)
		}
	}
}
