// GLib keeps its types, quarks and slices until the end.
#include <glib-object.h>

static gpointer work(gpointer unused) {
    GHashTable* table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_object_unref);
    GList* list = NULL;
    for (int i = 0; i < 2000; ++i) {
        g_hash_table_insert(table, g_strdup_printf("%d", i), g_object_new(G_TYPE_OBJECT, NULL));
        list = g_list_prepend(list, unused);
    }
    g_list_free(list);
    g_hash_table_unref(table);
    return unused;
}

int main(void) {
    g_thread_join(g_thread_new("worker", work, NULL));
    work(NULL);
    g_main_context_iteration(NULL, FALSE);
    g_print("%s\n", g_quark_to_string(g_quark_from_string("done")));
}
