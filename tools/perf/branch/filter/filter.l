/* SPDX-License-Identifier: GPL-2.0-only */
/* The filter's tokens. Each is a span of the text, so nothing is allocated or copied. */
%option reentrant noyywrap noinput nounput nodefault never-interactive case-insensitive 8bit
%option prefix="branch_filter_lexer_"
%option extra-type="struct filter_parser *"

%{
#include <errno.h>
#include "filter-bison.h"

#define YY_DECL	static int scan(YYSTYPE *value, struct filter_span *span, yyscan_t yyscanner)

#define YY_USER_ACTION					\
	{						\
		span->start = yyextra->offset;		\
		span->end = yyextra->offset += yyleng;	\
	}

#define INVALID(...)	(filter_span__error(span, __VA_ARGS__), T_INVALID)
#define OP(name)	(value->op = FILTER_##name, T_OP)

static int string(YYSTYPE *value, const struct filter_span *span, int quotes)
{
	value->body = (struct filter_span) { span->text, span->start + quotes, span->end - quotes };
	return T_STRING;
}
%}

/* perf record takes the path of a cgroup without quotes. */
%x PATH

micro		\xc2\xb5|\xce\xbc
alnum		[a-z0-9_]|{micro}
word		([a-z_]|{micro}){alnum}*
plain		[^ \t\r\n,()&|"']

%%

<*>[ \t\r\n]+			{ }
<*>\"[^"]*\"|'[^']*'		{ return string(value, span, 1); }
<*>\"[^"]*|'[^']*		{ return INVALID("unclosed string\nEnd it with %c.", *yytext); }
<PATH>({plain}|\({plain}*\))({plain}|\({plain}*\)|[&|]{plain}|["'])* {
					return string(value, span, 0);
				}

"in"				{ return T_IN; }
{word}(\.{word})?		{ return T_WORD; }
[0-9]{alnum}*(\.[0-9]{alnum}*)?	{ return T_NUMBER; }

"=="				{ return OP(EQ); }
"!="				{ return OP(NE); }
">"				{ return OP(GT); }
">="				{ return OP(GE); }
"<"				{ return OP(LT); }
"<="				{ return OP(LE); }
"&"				{ return OP(BITS); }
"&&"				{ return T_AND; }
"||"				{ return T_OR; }
".."				{ return T_DOTS; }
[-!(]				{ return *yytext; }
<*>[,)]				{ return *yytext; }

"="|"==="			{ return INVALID("unknown operator '%s'\nDid you mean '=='?", yytext); }
"=>"|"=<"			{ return INVALID("unknown operator '%s'\nDid you mean '%c='?", yytext, yytext[1]); }
"<>"				{ return INVALID("unknown operator '<>'\nDid you mean '!='?"); }
"|"				{ return INVALID("unknown operator '|'\nDid you mean '||'?"); }
<*>.[\x80-\xbf]*		{ return INVALID("unexpected character\nNames, paths and globs go in plain quotes: \"...\"."); }

<*><<EOF>>			{ span->start = span->end = yyextra->offset; return 0; }

%%

/* Refuses deep nesting at once, and remembers where each '(' is. */
static int track_parentheses(struct filter_parser *parser, int token, struct filter_span *span)
{
	if (token == ')' && parser->nesting)
		parser->nesting--;
	if (token != '(')
		return token;
	if (parser->nesting == BRANCH_FILTER_MAX_NESTING)
		return INVALID("the filter is nested too deeply\nThe limit is %d parentheses.",
			       BRANCH_FILTER_MAX_NESTING);
	parser->opened[parser->nesting++] = span->start;
	return token;
}

int branch_filter_yylex(YYSTYPE *value, YYLTYPE *span, struct filter_parser *parser)
{
	struct yyguts_t *yyg = parser->scanner;
	bool after_cgroup = parser->token == T_WORD && filter_span__is(&parser->span, "cgroup");
	int token;

	span->text = parser->text;
	token = track_parentheses(parser, scan(value, span, parser->scanner), span);
	BEGIN(after_cgroup && token == T_OP ? PATH : INITIAL);

	if (token == T_WORD && parser->token == T_NUMBER && filter_span__is_unit(span))
		token = T_UNIT;
	if (parser->token == T_IN)
		parser->wants_dots = token != T_WORD;
	else if (token == T_DOTS)
		parser->wants_dots = false;

	parser->previous = parser->token;
	parser->token = token;
	parser->span = *span;
	return token;
}

int filter_parser__run(struct filter_parser *parser)
{
	int failed;

	if (yylex_init_extra(parser, &parser->scanner))
		return -ENOMEM;
	yy_scan_string(parser->text, parser->scanner);
	failed = branch_filter_yyparse(parser);
	yylex_destroy(parser->scanner);
	return failed ? -EINVAL : 0;
}
