# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Bash completion for perf-branch. The program itself lists its commands and options.

_perf_branch()
{
	local program=$1 word=$2 previous=$3 choices

	case $previous in
	--source)
		choices='auto hw soft' ;;
	--by)
		choices='edge function call line path stack context' ;;
	--format)
		choices='bolt llvm autofdo folded' ;;
	--call-graph)
		choices='fp lbr dwarf' ;;
	*)
		if [ "$COMP_CWORD" = 1 ]; then
			choices=$("$program" --list-cmds)
		elif [[ $word = -* && " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]]; then
			choices=$("$program" "${COMP_WORDS[1]}" --list-opts 2>/dev/null)
		fi ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$word")
}

complete -o default -F _perf_branch perf-branch
