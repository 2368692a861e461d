package dev.watchkeeper.informer.internal.reflector;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.Pager;
import dev.watchkeeper.transport.internal.WatchStream;
import dev.watchkeeper.transport.internal.json.RawObject;
import java.io.IOException;
import java.util.Set;
import java.util.function.Predicate;

/**
 * The server's side of one watch: one kind, in one namespace or in all. A method that fails throws an
 * {@link ApiException}, and the caller decides whether to try again.
 */
public interface ListWatcher {
    /** Makes one for a watch and a namespace, which is empty for all. */
    interface Factory {
        ListWatcher create(WatchSpec<?> spec, String namespace);
    }

    /** Receives a watch's events, and says whether to go on. */
    interface Events {
        boolean accept(WatchStream.Type type, RawObject object) throws IOException;
    }

    boolean isNamespaced();

    /** A consistent list of the selected objects. Returns its resourceVersion. */
    String list(Pager.Items items);

    /** The same with metadata alone, of the objects in some namespaces. */
    Inventory inventory(Predicate<String> namespaces);

    /** The collection's resourceVersion now, at the price of one object at most. */
    String currentVersion();

    /** Streams the changes after a version, until the server ends the stream, as it is asked to after some seconds. */
    void watch(String from, long seconds, Events events);

    /** The UID of the object at a key, if there is one, whatever the selectors. */
    Set<String> uidsAt(Key key);

    /** The UID of every object, whatever the selectors. */
    Set<String> allUids();
}
