#include "io/walk.h"

#include <string.h>

int sl_walk_by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

FTS *sl_walk_open(const char *folder, int links, sl_walk_order *order)
{
    /* fts_open() only copies the name. */
    return fts_open((char *[]){(char *)folder, NULL}, links | FTS_NOCHDIR, order);
}

void sl_walk_close(FTS **walk)
{
    if (*walk)
        fts_close(*walk);
}
