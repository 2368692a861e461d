<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.watchkeeper</groupId>
    <artifactId>watchkeeper-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>watchkeeper-webhook</artifactId>
  <description>Validating, defaulting and conversion webhooks.</description>

  <properties>
    <module.name>dev.watchkeeper.webhook</module.name>
    <no.api>false</no.api>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.watchkeeper</groupId>
      <artifactId>watchkeeper-core</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.watchkeeper</groupId>
      <artifactId>watchkeeper-pki</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
