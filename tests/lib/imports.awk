# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# Usage: awk -f imports.awk ROOT FILE...
#
# Prints "A B" for each file A of a Rust crate that depends on its file B. A file depends on the
# files in its folder, and on the file that defines each item that it names.

FNR == 1 {
	module = "crate"
	if (NR == 1) {
		folder = FILENAME
		sub(/[^\/]*$/, "", folder)
	} else {
		module = module "/" substr(FILENAME, length(folder) + 1)
		sub(/\.rs$/, "", module)
	}
	file_of[module] = FILENAME
}

{
	gsub(/"([^"\\]|\\.)*"/, "")
	sub(/\/\/.*/, "")
	while (match($0, /[A-Za-z_][A-Za-z_0-9]*|::|[^ \t]/)) {
		token[++tokens] = substr($0, RSTART, RLENGTH)
		module_at[tokens] = module
		$0 = substr($0, RSTART + RLENGTH)
	}
}

function parent(path) {
	sub(/\/[^\/]*$/, "", path)
	return path
}

# Reads the path, or the tree of paths, at token[at]. A "use" also gives each path a local name.
function read_paths(path, is_use,    module, name) {
	module = module_at[at]
	while (token[at] != "{") {
		if (token[at] != "self" || path == "") {
			path = path (path == "" ? "" : "/") token[at]
		}
		if (token[++at] != "::") {
			name = path
			sub(/.*\//, "", name)
			if (is_use) {
				imported[module, token[at] == "as" ? token[at + 1] : name] = path
				at += token[at] == "as" ? 2 : 0
			}
			named[module, path]
			return
		}
		at++
	}
	for (at++; token[at] != "}"; at += token[at] == ",") {
		read_paths(path, is_use)
	}
	at++
}

# The module that defines the item at the end of a path. Empty for a module, or another crate's item.
function definer(module, path, depth,    count, step, i, rest) {
	count = split(path, step, "/")
	for (i = 1; i <= count; i++) {
		if (step[i] == "crate") {
			module = "crate"
		} else if (step[i] == "super") {
			module = parent(module)
		} else if ((module "/" step[i]) in file_of) {
			module = module "/" step[i]
		} else if ((module, step[i]) in declared) {
			# Its file has been chosen by #[path].
			return ""
		} else if (step[i] != "*" && (module, step[i]) in imported && depth < 16) {
			rest = imported[module, step[i]]
			while (++i <= count) {
				rest = rest "/" step[i]
			}
			return definer(module, rest, depth + 1)
		} else if (step[i] != "self") {
			return i > 1 ? module : ""
		}
	}
	return ""
}

END {
	for (at = 1; at <= tokens;) {
		if (token[at] == "use" && token[at + 1] != "<") {
			at++
			read_paths("", 1)
		} else if (token[at] ~ /^[a-z_]/ && token[at + 1] == "::") {
			read_paths("", 0)
		} else {
			if (token[at] == "mod" && token[at + 2] == ";") {
				declared[module_at[at], token[at + 1]]
			}
			at++
		}
	}
	for (module in file_of) {
		if (module != "crate") {
			print file_of[parent(module)], file_of[module]
		}
	}
	for (key in named) {
		split(key, part, SUBSEP)
		module = definer(part[1], part[2], 0)
		if (module != "" && module != part[1]) {
			print file_of[part[1]], file_of[module]
		}
	}
}
