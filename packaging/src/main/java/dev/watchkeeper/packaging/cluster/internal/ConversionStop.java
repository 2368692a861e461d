package dev.watchkeeper.packaging.cluster.internal;

import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.webhook.internal.Conversions;
import java.util.function.Consumer;
import tools.jackson.databind.node.ObjectNode;

/** Leaves a kind readable and writable once its operator has gone, however it went. It can be run again. */
public final class ConversionStop {
    private ConversionStop() {}

    public static void run(CrdServer server, ObjectNode crd, Consumer<String> report) throws InterruptedException {
        String name = CrdComparison.nameOf(crd);
        if (!Conversions.isOn(crd) && Conversions.stoppedVersions(crd).isEmpty()) {
            report.accept(name + " has no conversion.");
            return;
        }
        var service = new ConversionService(server, crd);
        if (service.hasReadyPod()) {
            throw new IllegalStateException(
                    "a Pod that is ready still converts " + name + "; uninstall its operator first");
        }
        ObjectNode stopped = server.update(name, live -> Conversions.isOn(live) ? Conversions.stopped(live) : live);
        String storage = CrdServer.readableVersion(stopped);
        report.accept("The conversion of " + name + " is off, and only " + storage + " is served.");
        service.removeDeadConfigurations(report);
        server.awaitEveryServer();
        // Without a conversion, the server cannot read the fields that a manager holds in another version.
        Migration.moveManagers(server, stopped, version -> !version.equals(storage), report);
    }
}
