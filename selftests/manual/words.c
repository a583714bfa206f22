// SPDX-License-Identifier: GPL-2.0
/* Stands in for the reader's own program: it counts the different words of a made-up text. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORDS	100000
#define BUCKETS	128
#define LETTERS	12

/* The manual shows these functions by name, so none may be inlined or renamed. */
#define separate __attribute__((noinline, used))

struct entry {
	struct entry *next;
	char word[LETTERS + 1];
};

static struct entry *table[BUCKETS];

static separate unsigned int hash(const char *word)
{
	unsigned int sum = 0;

	for (int round = 0; round < 3; round++)
		for (const char *at = word; *at; at++)
			sum = sum * 31 + *at;
	return sum % BUCKETS;
}

static separate struct entry *lookup(const char *word)
{
	struct entry *entry = table[hash(word)];

	while (entry && memcmp(entry->word, word, LETTERS) != 0)
		entry = entry->next;
	return entry;
}

static separate void insert(const char *word)
{
	struct entry **bucket = &table[hash(word)];
	struct entry *entry = malloc(sizeof(*entry));

	if (!entry)
		err(1, "malloc");
	memcpy(entry->word, word, sizeof(entry->word));
	entry->next = *bucket;
	*bucket = entry;
}

static separate int parse(void)
{
	char word[LETTERS + 1] = "";
	int different = 0;

	for (unsigned long i = 0; i < WORDS; i++) {
		unsigned long bits = i / 4 * 0x9e3779b97f4a7c15;

		for (int at = 0; at < LETTERS; at++, bits >>= 4)
			word[at] = (char)('a' + bits % 16);
		if (lookup(word))
			continue;
		insert(word);
		different++;
	}
	return different;
}

int main(void)
{
	printf("%d different words\n", parse());
	return 0;
}
