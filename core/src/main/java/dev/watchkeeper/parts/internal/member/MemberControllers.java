package dev.watchkeeper.parts.internal.member;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.internal.RunningController;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;

/** A controller on every member: one of its own in each, which comes and goes with that member. */
public final class MemberControllers<T extends HasMetadata> implements Controller<T>, MemberSet.Listener {
    private final String name;
    private final Function<ControllerServices, RunningController<T>> factory;
    private final Consumer<MemberControllers<T>> onClose;
    private final Map<String, RunningController<T>> running = new ConcurrentHashMap<>();

    @GuardedBy("this")
    private final List<Source<T, ?>> added = new ArrayList<>();

    public MemberControllers(
            String name,
            Function<ControllerServices, RunningController<T>> factory,
            Consumer<MemberControllers<T>> onClose) {
        this.name = name;
        this.factory = factory;
        this.onClose = onClose;
    }

    @Override
    public synchronized void joined(ControllerServices member, MemberConnection connection) {
        RunningController<T> controller = factory.apply(member);
        added.forEach(source -> controller.watch(source));
        running.put(member.member(), controller);
    }

    @Override
    public void left(String member) {
        Optional.ofNullable(running.remove(member)).ifPresent(RunningController::close);
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public void trigger(Key key) {
        running.values().forEach(controller -> controller.trigger(key));
    }

    @Override
    public boolean tryTrigger(Key key) {
        return running.values().stream()
                .map(controller -> controller.tryTrigger(key))
                .reduce(Boolean::logicalAnd)
                .orElse(false);
    }

    @Override
    public synchronized <S extends HasMetadata> void watch(Source<T, S> source) {
        running.values().forEach(controller -> controller.watch(source));
        added.add(source);
    }

    @Override
    public synchronized void unwatch(Source<T, ?> source) {
        running.values().forEach(controller -> controller.unwatch(source));
        added.remove(source);
    }

    @Override
    public void close() {
        onClose.accept(this);
        running.keySet().forEach(this::left);
    }
}
