<?xml version="1.0" encoding="UTF-8"?>
<!-- Stands in for a Maven installation's own settings, which may hold passwords. -->
<settings xmlns="http://maven.apache.org/SETTINGS/1.2.0">
  <mirrors>
    <mirror>
      <id>no-plain-http</id>
      <mirrorOf>external:http:*</mirrorOf>
      <url>http://blocked.invalid/</url>
      <blocked>true</blocked>
    </mirror>
  </mirrors>
</settings>
