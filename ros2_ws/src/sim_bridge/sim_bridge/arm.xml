<!-- A 7-joint arm built from primitives on the Franka Emika Panda's published kinematics. -->
<mujoco model="arm">
  <compiler angle="radian"/>
  <option timestep="0.004" integrator="implicitfast" cone="elliptic" impratio="10"/>

  <default>
    <geom solref="0.01 1" solimp="0.95 0.99 0.001"/>
    <default class="shell">
      <geom type="capsule" rgba="0.93 0.93 0.95 1" contype="0" conaffinity="0" density="700"/>
      <joint armature="0.2"/>
      <default class="hub"><geom type="cylinder" rgba="0.16 0.18 0.22 1"/></default>
      <default class="band"><geom type="cylinder" rgba="0.10 0.55 0.80 1"/></default>
      <!-- The hand touches the world but not itself. Objects set the friction. -->
      <default class="hand">
        <geom type="box" contype="2" conaffinity="1" friction="0.05 0.005 0.0001" condim="4"/>
        <!-- With less armature, the fingers chatter on a light object. -->
        <joint type="slide" range="0 0.04" armature="0.5" damping="90"/>
      </default>
    </default>
  </default>

  <worldbody>
    <body name="base" childclass="shell">
      <geom class="hub" fromto="0 0 -0.08 0 0 0.02" size="0.095"/>
      <geom type="cylinder" fromto="0 0 0.02 0 0 0.14" size="0.07"/>
      <geom class="band" fromto="0 0 0.14 0 0 0.152" size="0.066"/>
      <body name="link1" pos="0 0 0.333" gravcomp="1">
        <joint name="joint1" range="-2.8973 2.8973"/>
        <geom type="cylinder" fromto="0 0 -0.18 0 0 0" size="0.06"/>
        <geom class="hub" fromto="0 -0.078 0 0 0.078 0" size="0.062"/>
        <body name="link2" quat="1 -1 0 0" gravcomp="1">
          <joint name="joint2" range="-1.7628 1.7628"/>
          <geom fromto="0 0 0 0 -0.2 0" size="0.056"/>
          <body name="link3" pos="0 -0.316 0" quat="1 1 0 0" gravcomp="1">
            <joint name="joint3" range="-2.8973 2.8973"/>
            <geom fromto="0 0 -0.11 0.0825 0 0" size="0.052"/>
            <body name="link4" pos="0.0825 0 0" quat="1 1 0 0" gravcomp="1">
              <joint name="joint4" range="-3.0718 -0.0698"/>
              <geom class="hub" fromto="0 0 -0.07 0 0 0.07" size="0.055"/>
              <geom fromto="0 0 0 -0.0825 0.12 0" size="0.049"/>
              <body name="link5" pos="-0.0825 0.384 0" quat="1 -1 0 0" gravcomp="1">
                <joint name="joint5" range="-2.8973 2.8973"/>
                <geom fromto="0 0 -0.26 0 0 0" size="0.043"/>
                <body name="link6" quat="1 1 0 0" gravcomp="1">
                  <joint name="joint6" range="-0.0175 3.7525"/>
                  <geom class="hub" fromto="0 0 -0.056 0 0 0.056" size="0.046"/>
                  <geom fromto="0 0 0 0.088 0 0" size="0.042"/>
                  <body name="link7" pos="0.088 0 0" quat="1 1 0 0" gravcomp="1">
                    <joint name="joint7" range="-2.8973 2.8973"/>
                    <geom type="cylinder" fromto="0 0 0 0 0 0.092" size="0.04"/>
                    <geom class="band" fromto="0 0 0.092 0 0 0.107" size="0.036"/>
                    <body name="hand" pos="0 0 0.107" euler="0 0 -0.785398" gravcomp="1"
                          childclass="hand">
                      <geom pos="0 0 0.024" size="0.022 0.062 0.024"/>
                      <geom class="hub" type="box" pos="0.045 0 -0.008" size="0.026 0.02 0.008"/>
                      <site name="tool" pos="0 0 0.1034" group="5"/>
                      <body name="left_finger" pos="0 0 0.1034" gravcomp="1">
                        <joint name="left_finger" axis="0 -1 0"/>
                        <geom pos="0 -0.006 -0.033" size="0.008 0.005 0.023" rgba="0.14 0.15 0.18 1"/>
                        <geom pos="0 -0.005 -0.001" size="0.008 0.005 0.009" rgba="0.35 0.75 0.95 1"/>
                        <site name="left_finger" pos="0 -0.005 0" size="0.008 0.005 0.009" group="5"/>
                      </body>
                      <body name="right_finger" pos="0 0 0.1034" gravcomp="1">
                        <joint name="right_finger" axis="0 1 0"/>
                        <geom pos="0 0.006 -0.033" size="0.008 0.005 0.023" rgba="0.14 0.15 0.18 1"/>
                        <geom pos="0 0.005 -0.001" size="0.008 0.005 0.009" rgba="0.35 0.75 0.95 1"/>
                        <site name="right_finger" pos="0 0.005 0" size="0.008 0.005 0.009" group="5"/>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <equality>
    <joint joint1="left_finger" joint2="right_finger" solref="0.01 1" solimp="0.95 0.99 0.001"/>
  </equality>

  <actuator>
    <position joint="joint1" kp="1500" kv="120" forcerange="-87 87"/>
    <position joint="joint2" kp="1500" kv="120" forcerange="-87 87"/>
    <position joint="joint3" kp="1500" kv="120" forcerange="-87 87"/>
    <position joint="joint4" kp="1500" kv="120" forcerange="-87 87"/>
    <position joint="joint5" kp="500" kv="40" forcerange="-12 12"/>
    <position joint="joint6" kp="500" kv="40" forcerange="-12 12"/>
    <position joint="joint7" kp="500" kv="40" forcerange="-12 12"/>
    <position joint="left_finger" kp="4000" forcerange="-12 12"/>
    <position joint="right_finger" kp="4000" forcerange="-12 12"/>
  </actuator>
</mujoco>
