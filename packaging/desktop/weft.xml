<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-weft-plan">
    <comment>Weft plan</comment>
    <sub-class-of type="application/json"/>
    <icon name="weft"/>
    <glob pattern="*.weft" weight="60"/>
    <glob pattern="*.weft.json" weight="60"/>
    <!-- Weaker than JSON's own claim, so that it counts only together with the magic. -->
    <glob pattern="*.json" weight="10"/>
    <!-- An object that opens with the format's version, or with "$schema" and then that. -->
    <magic priority="90">
      <match type="string" offset="0:3" value="{">
        <match type="string" offset="1:128" value="&quot;weft&quot;: 1"/>
        <match type="string" offset="1:128" value="&quot;weft&quot;:1"/>
      </match>
    </magic>
  </mime-type>
</mime-info>
