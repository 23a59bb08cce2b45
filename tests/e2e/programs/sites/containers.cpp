// Each function fills a container of some library, and keeps it.
#include <absl/container/btree_map.h>
#include <absl/strings/str_cat.h>
#include <glib.h>

#include <QHash>
#include <QMap>
#include <QString>
#include <QVector>
#include <boost/circular_buffer.hpp>
#include <string>

#include "target.h"

constexpr int kCount = 50000;

#define FILL(name, Container, statement)   \
    FRAME void name() {                    \
        auto& all = *new Container;        \
        for (int i = 0; i < kCount; ++i) { \
            statement;                     \
        }                                  \
        KEEP(&all);                        \
    }

using QtHash = QHash<int, int>;
using QtMap = QMap<int, int>;
using AbseilMap = absl::btree_map<int, int>;

FILL(fill_qt_vector, QVector<int>, all.append(i))
FILL(fill_qt_hash, QtHash, all.insert(i, i))
FILL(fill_qt_map, QtMap, all.insert(i, i))
FILL(fill_qt_string, QString, all += QString::number(i))
FILL(fill_boost_buffer, boost::circular_buffer<int>, all.set_capacity(kCount))
FILL(fill_abseil_map, AbseilMap, all[i] = i)
FILL(fill_abseil_string, std::string, absl::StrAppend(&all, i))

FRAME void fill_glib_table() {
    GHashTable* table = g_hash_table_new(nullptr, nullptr);
    for (int i = 0; i < kCount; ++i) g_hash_table_add(table, GINT_TO_POINTER(i));
}

FRAME void fill_glib_string() {
    GString* text = g_string_new("");
    for (int i = 0; i < kCount; ++i) g_string_append_printf(text, "%d", i);
}

int main() {
    for (const auto fill : {fill_qt_vector, fill_qt_hash, fill_qt_map, fill_qt_string, fill_boost_buffer,
                            fill_abseil_map, fill_abseil_string, fill_glib_table, fill_glib_string}) {
        fill();
    }
}
