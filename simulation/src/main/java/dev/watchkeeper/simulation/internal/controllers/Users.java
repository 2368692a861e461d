package dev.watchkeeper.simulation.internal.controllers;

import dev.watchkeeper.cache.Key;
import java.util.List;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import tools.jackson.databind.node.ObjectNode;

/** What people do to one hub's owners and their children. */
record Users(Hub hub, List<Server> servers, Referee referee, RandomGenerator random) {
    static final List<Key> OWNERS = List.of(new Key("a", "x"), new Key("b", "x"), new Key("a", "y"), new Key("a", "x"));

    private record Placed(Server server, ObjectNode child) {}

    void act(Action action, Key key) {
        Server home = hub.home;
        ObjectNode owner = home.find(Server.APPS, key).orElse(null);
        if (owner == null) {
            if (action == Action.CREATE) {
                ObjectNode app = Server.object(key);
                app.withObject("/metadata/labels").put(Hub.SELECTED, "yes");
                app.putObject("spec")
                        .put("slots", 1 + random.nextInt(3))
                        .put("host", "host-" + random.nextInt(4))
                        .put("member", "");
                home.create(Server.APPS, app);
                referee.userChanged(hub, key);
            }
            return;
        }
        Consumer<Consumer<ObjectNode>> edit = change -> home.edit(Server.APPS, owner, change);
        switch (action) {
            case CREATE, EDIT ->
                edit.accept(app ->
                        app.withObject("/spec").put("slots", random.nextInt(4)).put("member", ""));
            case NAME_UNKNOWN_MEMBER ->
                edit.accept(app -> app.withObject("/spec").put("member", "misspelt"));
            case RELABEL -> {
                if (hub.has(Feature.SELECTOR)) {
                    referee.leftSelector(owner);
                }
                edit.accept(app -> toggle(app.withObject("/metadata/labels"), Hub.SELECTED));
            }
            case PAUSE_OR_RESUME -> edit.accept(app -> toggle(app.withObject("/metadata/annotations"), Hub.PAUSED));
            case DELETE, DELETE_IN_FOREGROUND, DELETE_ORPHANING -> delete(owner, action);
            case RESTORE -> restore(owner);
            case DELETE_BY_FORCE -> {
                if (!referee.isOrphaning(owner)) {
                    referee.thwarted(owner);
                    home.purge(Server.APPS, owner);
                }
            }
            case REMOVE_WITNESS -> {
                removeWitnesses(owner);
                return;
            }
            case EDIT_SETTINGS -> {
                home.find(Server.ACCOUNTS, Server.SETTINGS)
                        .ifPresent(settings -> home.edit(
                                Server.ACCOUNTS,
                                settings,
                                next -> toggle(next.withObject("/metadata/labels"), "edited")));
                return;
            }
            case DRIFT -> {
                hub.outside.drift(Server.uid(owner));
                return;
            }
            default -> {
                actOnChild(action, owner);
                return;
            }
        }
        referee.userChanged(hub, key);
    }

    private static void toggle(ObjectNode map, String name) {
        if (map.remove(name) == null) {
            map.put(name, "true");
        }
    }

    /** Only the first delete counts, as the children may have gone on its word. */
    private void delete(ObjectNode owner, Action how) {
        if (!Server.isDeleting(owner)) {
            if (how == Action.DELETE_ORPHANING) {
                referee.orphaning(owner);
            }
            hub.home.delete(
                    Server.APPS,
                    owner,
                    how == Action.DELETE ? "Background" : how == Action.DELETE_ORPHANING ? "Orphan" : "Foreground");
        }
    }

    /** Now and then with their finalizer. */
    private void removeWitnesses(ObjectNode owner) {
        for (ObjectNode witness : hub.home.evidence("witness", Server.uid(owner))) {
            referee.thwarted(owner);
            if (random.nextBoolean()) {
                hub.home.purge(Server.LEASES, witness);
            } else {
                hub.home.delete(Server.LEASES, witness, "Background");
            }
        }
    }

    private List<Placed> childrenOf(ObjectNode owner) {
        return servers.stream()
                .flatMap(server -> server.all(Server.MAPS).stream().map(child -> new Placed(server, child)))
                .filter(placed -> !referee.isForeign(placed.child())
                        && Referee.ownerUid(placed.child()).equals(Server.uid(owner)))
                .toList();
    }

    /** Children in members are not in the hub's backup, and stay as they are. */
    private void restore(ObjectNode owner) {
        if (referee.isOrphaning(owner)) {
            return;
        }
        List<ObjectNode> children = childrenOf(owner).stream()
                .filter(placed -> placed.server().equals(hub.home))
                .map(Placed::child)
                .toList();
        children.forEach(child -> hub.home.delete(Server.MAPS, child, "Background"));
        referee.thwarted(owner);
        hub.home.purge(Server.APPS, owner);
        var backup = new Backup(hub, referee);
        backup.restore(Server.APPS, owner);
        children.forEach(child -> backup.restore(Server.MAPS, child));
    }

    private void actOnChild(Action action, ObjectNode owner) {
        List<Placed> children = childrenOf(owner);
        List<Hub.Child> names = hub.wanted("first", Server.key(owner), 3);
        if (action == Action.TAKE_NAME && !names.isEmpty()) {
            Hub.Child name = names.get(random.nextInt(names.size()));
            make(name.server(), Server.object(name.key()));
        } else if (!children.isEmpty()) {
            Placed placed = children.get(random.nextInt(children.size()));
            if (action == Action.DELETE_CHILD) {
                placed.server().delete(Server.MAPS, placed.child(), "Background");
            } else {
                ObjectNode copy = placed.child().deepCopy();
                ObjectNode metadata = copy.withObject("/metadata").put("name", "copy-" + random.nextInt(1000));
                metadata.remove(
                        random.nextBoolean() ? List.of("uid") : List.of("uid", "annotations", "ownerReferences"));
                make(placed.server(), copy);
            }
        }
    }

    private void make(Server server, ObjectNode object) {
        if (server.find(Server.MAPS, Server.key(object)).isEmpty()) {
            server.create(Server.MAPS, object);
            referee.madeByUser(server.find(Server.MAPS, Server.key(object)).orElseThrow());
        }
    }
}
