// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: choices ROUNDS PERCENT
 * Each round makes choices with known odds, for the views to find. Tests look lines up by
 * the words in their comments.
 */
#include <stdlib.h>

#define APART	__attribute__((__noipa__))

/* A compiler is free to turn an "if" around; this jump is taken when %0 is below %1. */
#define IF_BELOW	"cmpl %1, %0; jb %l2"

static unsigned int state = 1;
static volatile unsigned int sink;

static __always_inline unsigned int draw(void)
{
	state = state * 1664525 + 1013904223;
	return (state >> 16) * 100 >> 16;
}

static APART void rare(void)
{
	sink++;
}

static APART void parse(void)
{
	sink += 2;
}

static APART void render(void)
{
	sink += 3;
}

static APART void flush(void)
{
	sink += 4;
}

static void (*handlers[100])(void);

static __always_inline void check(unsigned int value)
{
	asm goto(IF_BELOW : : "r"(value), "r"(80) : "cc" : cached);	/* four in five */
	sink--;
cached:
	sink ^= value;
}

static APART void choose(unsigned int percent)
{
	asm goto(IF_BELOW : : "r"(draw()), "r"(percent) : "cc" : slow);	/* as asked */
	return;
slow:
	rare();
	sink++;
}

static APART void dispatch(void)
{
	asm goto(IF_BELOW : : "r"(draw()), "r"(0) : "cc" : broken);	/* never */
	check(draw());	/* inlined here */
	handlers[draw()]();
	sink++;
	return;
broken:
	abort();
}

int main(int argc, char **argv)
{
	unsigned int percent;

	if (argc != 3)
		return 1;
	percent = atoi(argv[2]);
	for (int i = 0; i < 100; i++)
		handlers[i] = i < 60 ? parse : i < 90 ? render : flush;
	for (long rounds = atol(argv[1]); rounds > 0; rounds--) {
		choose(percent);
		dispatch();
	}
	return 0;
}
