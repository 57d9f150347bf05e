/* Has expat parse a generated catalogue many times, and prints what the handlers saw. */
#include <expat.h>
#include <stdio.h>

static char document[1 << 20];
static unsigned long elements, letters;

static void on_start(void *data, const char *name, const char **attributes)
{
	(void)data, (void)name, (void)attributes;
	elements++;
}

static void on_text(void *data, const char *text, int length)
{
	(void)data, (void)text;
	letters += (unsigned long)length;
}

int main(void)
{
	int size = sprintf(document, "<catalogue>\n");

	for (int i = 0; i < 5000; i++)
		size += sprintf(document + size,
		                "<book id=\"b%d\" lang=\"en\"><title>Volume %d &amp; more</title>"
		                "<price>%d.50</price><!-- note --><stock/></book>\n",
		                i, i * 7, i % 90);
	size += sprintf(document + size, "</catalogue>\n");

	for (int round = 0; round < 80; round++) {
		XML_Parser parser = XML_ParserCreate(NULL);

		XML_SetStartElementHandler(parser, on_start);
		XML_SetCharacterDataHandler(parser, on_text);
		if (XML_Parse(parser, document, size, 1) != XML_STATUS_OK)
			return 1;
		XML_ParserFree(parser);
	}
	printf("%lu %lu\n", elements, letters);
	return 0;
}
