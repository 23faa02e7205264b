// SPDX-License-Identifier: GPL-2.0-only
// Of six calls to parser::digit(), two throw, two fail and two succeed.
#include <cstdio>
#include <stdexcept>

namespace parser {
__attribute__((noipa)) int digit(char c)
{
	if (c == '!')
		throw std::invalid_argument("no digit");
	return c >= '0' && c <= '9' ? c - '0' : -1;
}
}

int main()
{
	int caught = 0;

	for (const char *c = "1!x!y7"; *c; c++) {
		try {
			parser::digit(*c);
		} catch (const std::exception &) {
			caught++;
		}
	}
	std::printf("caught %d\n", caught);
}
