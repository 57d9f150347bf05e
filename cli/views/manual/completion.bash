# Completion of latent for bash. _latent_describe COMMAND sets commands, options, operand, and
# values: what follows each option that takes something.
# shellcheck shell=bash

_latent_offer() {
	local kind=$1 word=$2
	local -a how

	case $kind in
	words\ *) how=(-W "${kind#words }") ;;
	command) how=(-W "$commands") ;;
	pid) how=(-W "$(cd /proc && echo [0-9]*)") ;;
	file) how=(-f) ;;
	program) how=(-c) ;;
	*) return ;;
	esac
	if [[ $kind = file || $word = */* ]]; then
		compopt -o filenames 2>/dev/null
	fi
	mapfile -t COMPREPLY < <(compgen "${how[@]}" -- "$word")
}

_latent() {
	local word=$2 commands options operand=nothing pending='' ended='' i
	local -A values=()

	COMPREPLY=()
	_latent_describe "${COMP_WORDS[1]}"
	if ((COMP_CWORD == 1)); then
		operand='command' options='--help --version'
	fi
	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ $pending ]]; then
			# bash splits --format=json into three words.
			[[ ${COMP_WORDS[i]} = = ]] || pending=
		elif [[ ${COMP_WORDS[i]} = -- ]]; then
			ended=yes
		elif [[ ${COMP_WORDS[i]} = -* && ! $ended ]]; then
			pending=${values[${COMP_WORDS[i]}]-}
		elif [[ ${COMP_WORDS[i]} =~ ^[:=@\>]+$ ]]; then
			pending=nothing # it splits patterns too
		elif [[ $operand = program ]]; then
			operand=file ended=yes
		fi
	done
	if [[ $pending ]]; then
		_latent_offer "$pending" "$word"
	elif [[ $word = -* && ! $ended ]]; then
		_latent_offer "words ${options-}" "$word"
	else
		_latent_offer "$operand" "$word"
	fi
}

complete -F _latent latent
